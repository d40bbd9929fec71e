#pragma once

#include <string>

#include "base/loop.h"
#include "outputs/publisher.h"

namespace kvsync::outputs {

// Takes mounts from the host program, on a socket in PLUGIN_DIR/azure~kv that only the agent's own user may
// use. It listens on return. Drop the Handle on the engine's thread, before the loop, the publisher and the
// backend. The host program repeats a call that was in flight to the next server.
Result<Handle> ServeFlex(Loop& loop, Publisher& publisher, const MountBackend& backend,
                         const std::string& plugin_dir);

}  // namespace kvsync::outputs
