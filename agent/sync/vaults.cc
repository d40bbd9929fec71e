#include "sync/vaults.h"

#include "base/shared.h"
#include "kube/watcher.h"

namespace kvsync::sync {
namespace {

// A reference to a KeyVault never leaves the namespace.
kube::Name NameOf(const api::VaultRef& ref, const std::string& ns) {
  return {ref.cluster ? "" : ns, ref.name};
}

}  // namespace

Vaults::Vaults(const outputs::Services& services, identity::Sessions& sessions, fetch::Cache& cache,
               const plan::Policy& policy, const std::function<void(const kube::Type&)>& on_synced)
    : accounts_(services.loop, services.client, kube::kServiceAccount, services.scope),
      queues_(sessions, services.metrics,
              [&cache](const api::Source& from, bool from_admin, const std::string& name,
                       const std::string& version) {
                cache.Notice(from, from_admin, name, version);
                return from_admin;  // A tenant's hint may not have counted.
              }),
      shared_{services,
              accounts_,
              sessions,
              cache,
              queues_,
              policy,
              [this](const kube::Name& name) { Notify(name); }},
      namespaced_(services, kube::kKeyVault, HooksFor(kube::kKeyVault, on_synced)),
      cluster_(services, kube::kClusterKeyVault, HooksFor(kube::kClusterKeyVault, on_synced)) {}

ResourceSet<VaultResource>::Hooks Vaults::HooksFor(const kube::Type& type,
                                                   const std::function<void(const kube::Type&)>& on_synced) {
  return {[this, &type](const Value& resource) {
            return std::make_unique<VaultResource>(shared_, type, resource);
          },
          shared_.on_change, [on_synced, &type] { on_synced(type); }};
}

Awaited<const plan::Vault*> Vaults::Find(const api::VaultRef& ref, const std::string& ns) const {
  if (ref.cluster && shared_.services.scope.limited()) {
    return Fail(Reason::kNotAllowed, Next::kWait,
                "this controller is limited to named namespaces, so it cannot read ClusterKeyVaults; use a "
                "KeyVault in namespace {}",
                ns);
  }
  const auto& vaults = (ref.cluster ? cluster_ : namespaced_).items();
  const auto found = vaults.find(NameOf(ref, ns));
  if (found == vaults.end() ? unconfirmed_.contains(NameOf(ref, ns)) : !found->second->resolved())
    return std::nullopt;
  return found == vaults.end() ? nullptr : &*found->second->resolved();
}

Handle Vaults::OnChange(const api::VaultRef& ref, const std::string& ns, Task listener) {
  const kube::Name name = NameOf(ref, ns);
  const outputs::Services& services = shared_.services;
  if (!(ref.cluster ? cluster_ : namespaced_).items().contains(name) &&
      !(ref.cluster && services.scope.limited())) {
    unconfirmed_[name] = kube::ConfirmAbsence(services.loop, services.client,
                                              ref.cluster ? kube::kClusterKeyVault : kube::kKeyVault, name,
                                              [this, name] { Notify(name); });
  }
  auto listeners = Share(listeners_, name, [] { return std::make_unique<Listeners<>>(); });
  auto subscription = std::make_shared<Handle>(listeners->Add(std::move(listener)));
  return Handle([this, name, listeners, subscription] {
    subscription->Cancel();
    if (listeners->empty()) unconfirmed_.erase(name);
  });
}

void Vaults::Notify(const kube::Name& name) {
  unconfirmed_.erase(name);
  if (const auto found = listeners_.find(name); found != listeners_.end()) found->second.lock()->Notify();
}

void Vaults::ReportGauges(const metrics::Report& report) const {
  for (const auto* set : {&namespaced_, &cluster_}) {
    for (const auto& [name, vault] : set->items()) vault->ReportGauges(report);
  }
}

azure::Context::AccountTokens AccountTokensFrom(kube::Client& client) {
  return [&client](const api::Reference& account, const std::string& audience, Callback<SecretBytes> done) {
    const kube::Name name{account.ns, account.name};
    // The shortest life that the API server grants; the token is used once.
    const Value spec = Value::Object({{"audiences", Value::Array({audience})}, {"expirationSeconds", 600}});
    kube::Request request = kube::Request::Create(
        kube::PathOf(kube::kServiceAccount, name, "token"),
        Value::Object(
            {{"apiVersion", "authentication.k8s.io/v1"}, {"kind", "TokenRequest"}, {"spec", spec}}));
    request.urgent = true;
    return client.Call(std::move(request), [name, done = std::move(done)](const Result<kube::Reply>& reply) {
      if (kube::IsOk(reply)) return done(SecretBytes(reply->body["status"]["token"].text()));
      const bool refused = kube::IsRefusal(reply);
      done(Fail(refused ? Reason::kCredentialNotFound : Reason::kIdentityNotReady,
                refused ? Next::kWait : Next::kRetry,
                "the API server gave no token for service account {} in namespace {}: {}", name.name, name.ns,
                kube::Describe(reply)));
    });
  };
}

}  // namespace kvsync::sync
