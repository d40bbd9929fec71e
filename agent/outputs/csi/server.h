#pragma once

#include <memory>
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
  Task on_registered;
  std::function<void(const std::string& cause)> on_refused;
};

// Serves one driver name to the kubelet, and registers it. Made and destroyed on the engine's thread, whether
// or not the loop is running. Destroying it answers the calls in flight with UNAVAILABLE.
class CsiServer {
 public:
  // It listens on return. The loop, the publisher and the backend must outlive it.
  static Result<std::unique_ptr<CsiServer>> Start(Loop& loop, Publisher& publisher,
                                                  const MountBackend& backend, CsiOptions options);

  virtual ~CsiServer() = default;
};

}  // namespace kvsync::outputs
