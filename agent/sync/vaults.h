#pragma once

#include <map>
#include <memory>

#include "base/listeners.h"
#include "fetch/cache.h"
#include "sync/resource_set.h"
#include "sync/vault_resource.h"

namespace kvsync::sync {

// Every KeyVault and ClusterKeyVault.
class Vaults {
 public:
  // `on_synced` is called for either kind once it is listed.
  Vaults(const outputs::Services& services, identity::Sessions& sessions, fetch::Cache& cache,
         const plan::Policy& policy, const std::function<void(const kube::Type&)>& on_synced);

  // The vault that `ref` means in namespace `ns`, as a plan::FindVault gives it.
  Awaited<const plan::Vault*> Find(const api::VaultRef& ref, const std::string& ns) const;

  // Calls back when the vault that `ref` means in namespace `ns` comes, goes or changes.
  Handle OnChange(const api::VaultRef& ref, const std::string& ns, Task listener);

  kube::Tracker& accounts() { return accounts_; }
  bool synced() const { return accounts_.synced(); }
  void ReportGauges(const metrics::Report& report) const;

 private:
  ResourceSet<VaultResource>::Hooks HooksFor(const kube::Type& type,
                                             const std::function<void(const kube::Type&)>& on_synced);
  void Notify(const kube::Name& name);

  kube::Tracker accounts_;
  std::map<kube::Name, std::weak_ptr<Listeners<>>> listeners_;
  // For the vaults that are wanted and that no watch has shown, until the API server confirms their absence.
  std::map<kube::Name, Handle> unconfirmed_;
  EventQueues queues_;
  VaultResource::Shared shared_;
  ResourceSet<VaultResource> namespaced_;
  ResourceSet<VaultResource> cluster_;
};

// Asks the API server for tokens of service accounts.
azure::Context::AccountTokens AccountTokensFrom(kube::Client& client);

}  // namespace kvsync::sync
