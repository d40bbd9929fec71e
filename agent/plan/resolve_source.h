#pragma once

#include <functional>
#include <memory>
#include <string>

#include "api/source.h"
#include "api/vault_spec.h"
#include "base/result.h"
#include "plan/policy.h"

namespace kvsync::plan {

// A vault's host is exactly one label before its cloud's suffix.
Result<std::shared_ptr<const api::Cloud>> CloudOf(const std::string& host, const Policy& policy);

// Applies the administrator's policy to a vault in namespace `ns`, which is empty for a ClusterKeyVault. In
// the result every reference has the one namespace that it may be read from.
Result<api::VaultSpec> Admit(api::VaultSpec spec, const std::string& ns, const Policy& policy);

// The objects that an admitted spec refers to, as the API server gave them. Null means that one does not
// exist.
struct Referents {
  std::function<const Value&(const api::Reference&)> secret;
  std::function<const Value&(const api::Reference&)> service_account;
};

// Turns an admitted spec into a vault and an identity.
Result<std::shared_ptr<const api::Source>> ResolveSource(const api::VaultSpec& spec,
                                                         const Referents& referents, const Policy& policy);

}  // namespace kvsync::plan
