#pragma once

#include "kube/client.h"

namespace kvsync::kube {

// Connect, for a command that a person runs: a kubeconfig's plugin may ask them to sign in.
Result<Connection> ConnectAttended(Loop& loop);

}  // namespace kvsync::kube
