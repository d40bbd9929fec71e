#pragma once

#include <map>
#include <string>
#include <tuple>

#include "azure/context.h"

namespace kvsync::mount {

// The service-account tokens that the node's pods have presented. A sign-in that pods of one account share
// uses whichever of them lasts longest. Must outlive its Handles.
class AccountTokens {
 public:
  explicit AccountTokens(Loop& loop) : loop_(loop) {}

  // Keeps the token until the Handle goes. Fails unless its claims name this account and it is still good.
  // The signature is left to Entra ID, so `account` must be what the kubelet says that the pod runs as.
  Result<Handle> Present(const api::Reference& account, const std::string& audience,
                         const SecretBytes& token);

  azure::Context::AccountTokens AsSource();

 private:
  using Key = std::tuple<std::string, std::string, std::string, UnixSeconds>;  // ending in the expiry

  Result<SecretBytes> Latest(const api::Reference& account, const std::string& audience) const;

  Loop& loop_;
  std::multimap<Key, SecretBytes> tokens_;
};

}  // namespace kvsync::mount
