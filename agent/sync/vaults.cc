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
      queues_(sessions, services.metrics, cache.surprises(),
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
              [this](const kube::Type& type, const kube::Name& name, const std::string& only_for) {
                Notify({{name.ns.empty(), name.name, kube::IsExternal(type)},
                        name.ns.empty() ? only_for : name.ns});
                if (kube::IsExternal(type) && only_for.empty()) on_store_change_(name);
              }} {
  for (const kube::Type* type : {&kube::kKeyVault, &kube::kClusterKeyVault})
    sets_.try_emplace(type->kind, services, *type, HooksFor(*type, [on_synced, type] { on_synced(*type); }));
}

Handle Vaults::WatchStores(const StoreHooks& hooks) {
  shared_.controller_class = hooks.controller_class;
  on_store_change_ = hooks.on_change;
  for (const kube::Type* type : {&kube::kSecretStore, &kube::kClusterSecretStore}) {
    ResourceSet<VaultResource>::Hooks own = HooksFor(*type, hooks.on_synced);
    own.on_object = std::bind_front(hooks.on_object, *type);
    sets_.try_emplace(type->kind, shared_.services, *type, std::move(own));
  }
  return Handle([this] {
    sets_.erase(kube::kSecretStore.kind);
    sets_.erase(kube::kClusterSecretStore.kind);
  });
}

ResourceSet<VaultResource>::Hooks Vaults::HooksFor(const kube::Type& type, Task on_synced) {
  return {[this, &type](const Value& resource) {
            return std::make_unique<VaultResource>(shared_, type, resource);
          },
          [this, &type](const kube::Name& name) { shared_.on_change(type, name, ""); }, std::move(on_synced)};
}

VaultResource* Vaults::Resource(const api::VaultRef& ref, const std::string& ns) const {
  const auto& vaults = sets_.at(ref.kind()).items();
  const auto found = vaults.find(NameOf(ref, ns));
  return found == vaults.end() ? nullptr : found->second.get();
}

std::set<api::VaultRef> Vaults::Chosen(const std::vector<api::VaultChoice>& choices,
                                       const std::string& ns) const {
  std::set<api::VaultRef> refs;
  for (const auto& [ref, selector] : choices) {
    if (!selector) {
      refs.insert(ref);
      continue;
    }
    const auto& all = sets_.at(ref.kind()).items();
    const kube::Name first = NameOf(ref, ns);
    for (auto it = all.lower_bound(first); it != all.end() && it->first.ns == first.ns; ++it) {
      if (selector->Matches(it->second->labels())) refs.insert({ref.cluster, it->first.name, ref.store});
    }
  }
  return refs;
}

Awaited<const plan::Vault*> Vaults::Find(const api::VaultRef& ref, const std::string& ns) const {
  if (ref.cluster && shared_.services.scope.limited()) {
    return Fail(
        Reason::kNotAllowed, Next::kWait,
        "this controller is limited to named namespaces, so it cannot read {}s; use a {} in namespace {}",
        ref.kind(), api::VaultRef{.store = ref.store}.kind(), ns);
  }
  VaultResource* vault = Resource(ref, ns);
  if (vault == nullptr)
    return unconfirmed_.contains({ref, NameOf(ref, ns).ns}) ? Awaited<const plan::Vault*>() : nullptr;
  const std::optional<plan::Vault>& resolved = vault->ResolvedFor(ns);
  return resolved ? Awaited<const plan::Vault*>(&*resolved) : std::nullopt;
}

Handle Vaults::OnChange(const api::VaultRef& ref, const std::string& ns, Task listener) {
  const outputs::Services& services = shared_.services;
  if (Resource(ref, ns) == nullptr && !(ref.cluster && services.scope.limited())) {
    const Key vault{ref, NameOf(ref, ns).ns};
    unconfirmed_[vault] = kube::ConfirmAbsence(services.loop, services.client, kube::TypeOf(ref),
                                               NameOf(ref, ns), [this, vault] { Notify(vault); });
  }
  auto listeners = Share(listeners_, Key{ref, ns}, [] { return std::make_unique<Listeners<>>(); });
  auto subscription = std::make_shared<Handle>(listeners->Add(std::move(listener)));
  return Handle([this, &key = listeners_.find({ref, ns})->first, listeners, subscription] {
    subscription->Cancel();
    if (listeners->empty()) OnUnwanted(key);
  });
}

void Vaults::OnUnwanted(const Key& key) {
  const auto& [ref, ns] = key;
  if (VaultResource* vault = Resource(ref, ns)) return vault->Release(ns);
  for (auto it = listeners_.lower_bound({ref, ""});
       ref.cluster && it != listeners_.end() && it->first.first == ref; ++it) {
    if (!it->second.lock()->empty()) return;
  }
  unconfirmed_.erase({ref, NameOf(ref, ns).ns});
}

void Vaults::Notify(const Key& key) {
  std::vector<std::shared_ptr<Listeners<>>> concerned;
  for (auto it = listeners_.lower_bound(key);
       it != listeners_.end() && (key.second.empty() ? it->first.first == key.first : it->first == key); ++it)
    concerned.push_back(it->second.lock());
  unconfirmed_.erase(Key(key));
  for (const auto& listeners : concerned) listeners->Notify();
}

void Vaults::ReportGauges(const metrics::Report& report) const {
  for (const auto& [kind, set] : sets_) {
    for (const auto& [name, vault] : set.items()) vault->ReportGauges(report);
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
