#pragma once

#include <map>
#include <string>

#include "base/listeners.h"
#include "kube/scope.h"

namespace kvsync::outputs {

// The labels of every namespace that can take new objects. A limited scope may not read them, so its
// namespaces have none.
class Namespaces {
 public:
  using Labels = std::map<std::string, StringMap, std::less<>>;

  Namespaces(Loop& loop, kube::Client& client, const kube::ControllerScope& scope, Task on_synced);

  const Labels& all() const { return labels_; }
  // The listener gets the name of each namespace that came, went or was relabelled.
  Handle OnChange(std::function<void(const std::string&)> listener) {
    return listeners_.Add(std::move(listener));
  }

 private:
  void Observe(const Value& object);
  void Remove(const std::string& name);

  Labels labels_;
  Listeners<const std::string&> listeners_;
  Handle watch_;
};

}  // namespace kvsync::outputs
