#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "api/files.h"
#include "base/loop.h"
#include "base/result.h"
#include "kube/events.h"

namespace kvsync::outputs {

class Publisher;

struct Target {
  std::string path;
  std::optional<uint32_t> group;  // the pod's fsGroup
  bool exact_modes = false;       // else the group may read every file, whatever its mode
  bool launcher = false;          // it also holds the launcher, if the backend has one
};

// The settings and flags of a node agent that backends use.
struct NodeOptions {
  std::string version;
  std::string node_name;
  std::string kubelet_dir;  // absolute, with no final slash
  std::string csi_socket;   // for the first driver name; empty for the usual place
  std::vector<std::string_view> csi_drivers;
  std::string launcher_program;
  std::string flex_plugin_dir;  // empty if FlexVolume is off
  std::string flex_program;
  bool replace_flex_driver = false;
};

// The running node agent. All of it outlives the servers.
struct NodeAgent {
  const NodeOptions& options;
  Loop& loop;
  Publisher& publisher;
  kube::Events& events;
  // The agent is ready while no part, by whatever name, has last said that it is not.
  std::function<void(std::string_view part, bool ready)> set_ready;
};

// Puts files where a pod finds them. A backend remembers nothing, so it works after a restart. IsFilled,
// Read, Write and Remove may block. They run on workers, never two at once for one target. Their errors are
// TargetRejected.
class MountBackend {
 public:
  virtual ~MountBackend() = default;

  // Starts to take requests for volumes, and hands each to the agent's publisher on the engine thread. It
  // serves until the Handle is dropped. A failure stops the agent.
  virtual Result<Handle> Serve(const NodeAgent& /*agent*/) const { return Handle(); }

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

  std::string_view name;  // from its row in backends.h
};

}  // namespace kvsync::outputs
