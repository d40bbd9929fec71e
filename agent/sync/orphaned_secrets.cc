#include "sync/orphaned_secrets.h"

#include <algorithm>

#include "base/backoff.h"
#include "kube/kinds.h"
#include "outputs/secret/declared_target.h"
#include "outputs/secret/desired.h"

namespace kvsync::sync {

void OrphanedSecrets::Observe(const Value& provider_class) {
  const std::vector<std::string> finalizers = provider_class["metadata"]["finalizers"].AsList();
  if (!kube::IsBeingDeleted(provider_class) || std::ranges::count(finalizers, "orphan") == 0) return;
  const kube::Subject owner = kube::Subject::Of(kube::kProviderClass, provider_class);
  for (const std::string& name : outputs::DeclaredTarget::Of(provider_class).names)
    Release({owner.name.ns, name}, owner, 0);
}

void OrphanedSecrets::Release(const kube::Name& secret, const kube::Subject& owner, int failures) {
  const Value is_ours = Value::Object({{"op", "test"},
                                       {"path", "/metadata/annotations/kvsync.io~1owner"},
                                       {"value", outputs::OwnerName(owner)}});
  const Value release = Value::Object({{"op", "remove"}, {"path", "/metadata/ownerReferences"}});
  const kube::Request request = kube::Request::JsonPatch(
      kube::PathOf(kube::kSecret, secret), outputs::FieldManager(owner), Value::Array({is_ours, release}));
  releases_[secret] = client_.Call(request, [=, this](const Result<kube::Reply>& reply) {
    // A refusal says that the Secret is missing, is another's, or has no owner left.
    if (kube::IsOk(reply) || kube::StatusOf(reply) / 100 == 4) {
      releases_.erase(secret);
      return;
    }
    releases_[secret] = loop_.After(Backoff(failures + 1, std::chrono::seconds(1), std::chrono::minutes(1)),
                                    [=, this] { Release(secret, owner, failures + 1); });
  });
}

}  // namespace kvsync::sync
