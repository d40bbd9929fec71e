#pragma once

#include <memory>
#include <string>

#include "base/loop.h"
#include "outputs/publisher.h"

namespace kvsync::outputs {

// Takes mounts from the host program, on a socket in PLUGIN_DIR/azure~kv that only the agent's own user may
// use. Made and destroyed on the engine's thread, whether or not the loop is running. The host program
// repeats a call that was in flight to the next server.
class FlexServer {
 public:
  // It listens on return. The loop, the publisher and the backend must outlive it.
  static Result<std::unique_ptr<FlexServer>> Start(Loop& loop, Publisher& publisher,
                                                   const MountBackend& backend,
                                                   const std::string& plugin_dir);

  virtual ~FlexServer() = default;
};

}  // namespace kvsync::outputs
