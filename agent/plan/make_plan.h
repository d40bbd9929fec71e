#pragma once

#include <functional>
#include <memory>
#include <string>

#include "api/plan.h"
#include "api/vault_spec.h"
#include "base/result.h"

namespace kvsync::plan {

// A KeyVault or ClusterKeyVault, with its credential resolved.
struct Vault {
  Result<api::SourcePtr> source;
  std::vector<api::AllowRule> allow;
  bool read_only = false;  // its identity is the node's or the agent's, and lent for reading
};

// The namespace that a Plan is for.
struct Tenant {
  const std::string& ns;
  const StringMap& labels;
};

// Gives null if there is no such vault. The reference with no name means a recipe's own vault.
using FindVault = std::function<Awaited<const Vault*>(const api::VaultRef&)>;

// Says that the error lies in that vault or store.
Error InVault(const api::VaultRef& ref, const Error& error);

// Checks that the tenant may use the vault, which is null if there is none. With an object's name, also that
// it may write that object.
Result<api::SourcePtr> SourceForWriting(const api::VaultRef& ref, const Vault* vault, const Tenant& tenant,
                                        const std::string& object_name = "");

// Resolves each entry's vault, and checks that the tenant may read what the entry names. Gives nothing while
// a vault is awaited, unless an earlier entry has failed. A failure lists all the faults that are known.
Awaited<api::Plan> MakePlan(const std::shared_ptr<const api::SecretSpec>& spec, const Tenant& tenant,
                            const FindVault& find_vault);

}  // namespace kvsync::plan
