#pragma once

#include <string>

#include "base/loop.h"
#include "outputs/publisher.h"

namespace kvsync::outputs {

struct CsiOptions {
  std::string driver_name;
  std::string version;
  std::string node_name;
  std::string socket;       // the same path on the host; missing directories are made
  std::string kubelet_dir;  // the registration socket goes in its plugins_registry
  // On the engine, each time that the kubelet accepts the driver, or refuses it. A refusal is logged, and the
  // driver offers itself again.
  std::function<void(bool registered, const std::string& cause)> on_verdict;
};

// Serves one driver name to the kubelet, and registers it. It listens on return. Drop the Handle on the
// engine's thread, before the loop, the publisher and the backend; that answers the calls in flight with
// UNAVAILABLE.
Result<Handle> ServeCsi(Loop& loop, Publisher& publisher, const MountBackend& backend, CsiOptions options);

}  // namespace kvsync::outputs
