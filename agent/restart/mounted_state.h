#pragma once

#include "restart/secret_state.h"

namespace kvsync::restart {

// The state of a KeyVaultSecret that pods mount, as if it were a Secret. The revision that last changed its
// data stands in for a digest. `before` is the state from the read before.
SecretState ReadMountedState(const Value& resource, const SecretState& before, TimePoint now);

}  // namespace kvsync::restart
