#pragma once

#include <deque>
#include <string>

#include "gate/notice.h"
#include "mount/services.h"

namespace kvsync::mount {

// Tells people what became of volumes: in Events on the pod, the log and metrics.
class Reporter {
 public:
  explicit Reporter(const Services& services) : services_(services) {}

  // `outage` is why the files are not the vault's latest, if they are not.
  void Mounted(const outputs::MountBackend& backend, const outputs::VolumeRequest& request, Duration took,
               const std::optional<Error>& outage);
  // The kubelet shows the error itself. With none, the caller gave up first.
  void NotMounted(const outputs::MountBackend& backend, const outputs::VolumeRequest& request, Duration took,
                  const std::optional<Error>& error);

  void Tell(const outputs::VolumeRequest& request, const std::vector<gate::Notice>& notices);
  void RotationFailed(const outputs::VolumeRequest& request, const Error& error);
  void RotationRecovered(const outputs::VolumeRequest& request);

 private:
  static constexpr size_t kMaxFailed = 512;

  const Services& services_;
  std::deque<std::string> failed_;  // targets whose last attempt failed, oldest first
};

}  // namespace kvsync::mount
