#pragma once

#include <string>

#include "base/json.h"
#include "restart/workload.h"

namespace kvsync::restart {

// When one workload's pod template was last set, as far as this process can tell. The API server does not
// record that, and after an opt-in it is too late to find out.
class TemplateHistory {
 public:
  // Takes each version of the workload.
  void Observe(const Value& workload) {
    const Value& metadata = workload["metadata"];
    const int64_t generation = metadata["generation"].AsInt().value_or(0);
    if (std::exchange(generation_, generation) == generation) return;

    const Value& pod = workload["spec"]["template"];
    const size_t hash = std::hash<std::string>()(ToJson(pod));
    const size_t before = std::exchange(hash_, hash);
    if (before == hash) return;
    const UnixSeconds time = before == 0 ? kube::CreationTime(workload) : LastEdit(workload);
    set_ = {time, metadata["resourceVersion"].AsInt().value_or(0)};
    for (const std::string_view name :
         {kRestartAnnotation, std::string_view("kubectl.kubernetes.io/restartedAt")})
      set_.time =
          std::max(set_.time, ParseTimestamp(pod["metadata"]["annotations"][name].text()).value_or(0));
  }

  // The template was set then or later.
  const WriteTime& set() const { return set_; }

 private:
  int64_t generation_ = -1;
  size_t hash_ = 0;
  WriteTime set_;
};

}  // namespace kvsync::restart
