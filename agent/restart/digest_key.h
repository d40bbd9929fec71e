#pragma once

#include "restart/context.h"

namespace kvsync::restart {

// Reads the key for digests from its Secret in the agent's own namespace, creating it if there is none.
// Failures are logged and retried for ever.
Handle LoadDigestKey(const Context& context, const std::function<void(const SecretBytes&)>& done);

}  // namespace kvsync::restart
