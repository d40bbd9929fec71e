#pragma once

#include <string>

#include "api/bundle.h"
#include "base/handle.h"
#include "base/value.h"
#include "outputs/backend.h"

namespace kvsync::outputs {

struct Pod {
  std::string ns;
  std::string name;
  std::string uid;
  std::string service_account;
};

// A request to fill one target. A volume that belongs to no pod needs only `target`, `pod.ns`,
// `attributes` and `patience`.
struct VolumeRequest {
  enum class Format : uint8_t { kCsi, kFlex };

  Format format = Format::kCsi;
  Target target;
  Pod pod;
  StringMap attributes;            // the pod author's own volumeAttributes or options
  api::NamedBytes secret;          // the data of nodePublishSecretRef or secretRef
  api::NamedBytes account_tokens;  // the pod's own, by audience
  // How long the caller can wait. The answer, with the cause of any failure, comes within it.
  Duration patience{};
};

// What the protocol servers call, on the engine thread. Backends outlive it.
class Publisher {
 public:
  virtual ~Publisher() = default;

  // Succeeds once the target is filled, and keeps it up to date if the backend rotates. A filled target is
  // answered with success at once, whatever else fails, since the kubelet destroys one that reports an error.
  virtual Handle Publish(const MountBackend& backend, VolumeRequest request, Callback<> done) = 0;

  // Needs no earlier Publish.
  virtual Handle Unpublish(const MountBackend& backend, const std::string& path, Callback<> done) = 0;
};

}  // namespace kvsync::outputs
