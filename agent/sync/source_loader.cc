#include "sync/source_loader.h"

#include "base/backoff.h"
#include "base/encoding.h"

namespace kvsync::sync {

using namespace std::chrono_literals;

SourceLoader::SourceLoader(const outputs::Services& services, kube::Tracker& accounts, api::VaultSpec spec,
                           const plan::Policy& policy, std::function<void(SourceResult)> on_source)
    : services_(services),
      spec_(std::move(spec)),
      policy_(policy),
      on_source_(std::move(on_source)),
      load_(services.loop, [this] { Load(); }) {
  const auto follow = [this](kube::Tracker& tracker, const kube::Type& type, const api::Reference& ref) {
    Referent& referent = referents_[{&type, {ref.ns, ref.name}}];
    referent.tracking = tracker.Track({ref.ns, ref.name}, [this, &referent](const std::string& version) {
      if (loading_ > 0 || version != referent.version) load_.Fire();
    });
  };
  if (spec_.auth.service_account) follow(accounts, kube::kServiceAccount, *spec_.auth.service_account);
  for (const api::Reference& ref : spec_.auth.secret_keys()) follow(services.secrets, kube::kSecret, ref);
  referents_.empty() ? Resolve() : load_.Fire();
}

void SourceLoader::Load() {
  loading_ = referents_.size();
  for (auto& [key, referent] : referents_) {
    kube::Request request = kube::Request::Get(kube::PathOf(*key.first, key.second));
    request.urgent = true;
    referent.request = services_.client.Call(
        std::move(request),
        [this, key = key](Result<kube::Reply> reply) { OnLoaded(key, std::move(reply)); });
  }
}

void SourceLoader::OnLoaded(const Key& key, Result<kube::Reply> reply) {
  if (kube::IsOk(reply) || kube::StatusOf(reply) == 404) {
    Referent& referent = referents_.at(key);
    referent.object = reply->ok() ? std::move(reply->body) : Value();
    referent.version = referent.object["metadata"]["resourceVersion"].text();
    if (--loading_ == 0) Resolve();
    return;
  }
  for (auto& [other, referent] : referents_) {
    referent.request.Cancel();
    referent.object = Value();
  }
  loading_ = 0;
  load_.Fire(Backoff(++load_failures_, 500ms, 10s));
  // A credential that is known stays in use while the API server is away.
  if (answered_ && kube::StatusOf(reply) != 403) return;
  answered_ = true;
  on_source_(Fail(Reason::kCredentialNotFound, Next::kRetry, "cannot read {} {} in namespace {}: {}",
                  key.first->kind, key.second.name, key.second.ns, kube::Describe(reply)));
}

void SourceLoader::Resolve() {
  load_failures_ = 0;
  identity::Referents found;
  for (auto& [key, referent] : referents_) {
    Value object = std::exchange(referent.object, {});
    if (key.first == &kube::kServiceAccount) {
      found.service_account = std::move(object);
    } else if (!object.IsNull()) {
      api::NamedBytes& data = found.secrets[{key.second.ns, key.second.name}];
      for (const Value& member : object["data"].children())
        data.emplace(member.name(), Base64Decode(member.text()).value_or(""));
    }
  }
  answered_ = true;
  on_source_(identity::ResolveSource(spec_, found, policy_));
}

}  // namespace kvsync::sync
