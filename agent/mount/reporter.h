#pragma once

#include <deque>
#include <string>

#include "gate/notice.h"
#include "mount/resolver.h"

namespace kvsync::mount {

// Tells people what became of volumes: in Events on the pod, the log and metrics.
class Reporter {
 public:
  explicit Reporter(const Services& services) : services_(services) {}

  // `outage` is why the files are not the vault's latest, if they are not.
  void Mounted(const outputs::MountBackend& backend, const outputs::VolumeRequest& request, Duration took,
               const std::optional<Error>& outage);
  // With no error, the caller gave up first.
  void NotMounted(const outputs::MountBackend& backend, const outputs::VolumeRequest& request, Duration took,
                  const std::optional<Error>& error);

  void Tell(const outputs::VolumeRequest& request, const std::vector<gate::Notice>& notices);
  void RotationFailed(const outputs::VolumeRequest& request, const Error& error);
  void RotationRecovered(const outputs::VolumeRequest& request);

 private:
  struct Failed {
    std::string target;
    std::optional<Error> error;
    TimePoint published;  // when an Event last told of this error
  };

  static constexpr size_t kMaxFailed = 512;

  // Publishes an Event on the volume's pod, and names the volume in an annotation.
  void Publish(const outputs::VolumeRequest& request, bool warning, std::string_view reason,
               std::string_view message, StringMap annotations = {}) const;

  const Services& services_;
  std::deque<Failed> failed_;  // the targets whose last attempt failed, oldest first
};

}  // namespace kvsync::mount
