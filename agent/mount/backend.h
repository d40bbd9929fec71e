#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "api/bundle.h"
#include "api/files.h"
#include "base/result.h"

namespace kvsync::mount {

struct Target {
  std::string path;
  std::optional<uint32_t> group;  // the pod's fsGroup
  bool exact_modes = false;       // else the group may read every file, whatever its mode
};

// Puts files where a pod finds them. Backends remember nothing, so they work after a restart. Calls block and
// run on workers, never two at once for one target. Errors are TargetRejected.
class MountBackend {
 public:
  virtual ~MountBackend() = default;

  // "csi", "flexvolume" or "directory": the metric's label.
  virtual std::string_view name() const = 0;
  // Whether a filled target takes new content.
  virtual bool rotates() const = 0;

  // Whether the target holds a complete set of files.
  virtual bool IsFilled(const std::string& path) const = 0;
  // The content of the target's files, which the gate compares new ones with. Without it, a value that the
  // gate would refuse replaces them after a restart.
  virtual api::NamedBytes Read(const std::string& /*path*/) const { return {}; }
  // All files or none, at whatever moment the process dies. Content that is there already is not written
  // again.
  virtual Result<> Write(const Target& target, const api::Files& files) const = 0;
  // Succeeds for mounted, unmounted, non-empty and missing targets.
  virtual Result<> Remove(const std::string& path) const = 0;
};

}  // namespace kvsync::mount
