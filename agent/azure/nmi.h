#pragma once

#include <string>

#include "azure/context.h"

namespace kvsync::azure {

struct NmiRequest {
  uint16_t port = 0;
  std::string pod_namespace;
  std::string pod_name;
  std::string resource;
};

// Asks the node's AAD Pod Identity daemon for the token of one pod. Every failure is IdentityNotReady, since
// NMI answers alike for an identity that is on its way and for one that will never come.
Handle RequestPodToken(const Context& context, const NmiRequest& request, Callback<Token> done);

}  // namespace kvsync::azure
