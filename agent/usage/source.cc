#include "usage/source.h"

#include "api/external_marks.h"
#include "api/key_changes.h"
#include "api/revision.h"
#include "api/suspension.h"
#include "base/json.h"
#include "base/text.h"
#include "inputs/kvsync/decode.h"

namespace kvsync::usage {
namespace {

std::string DoubtAbout(const Value& resource, const Source& source) {
  const Value& status = resource["status"];
  const Value& metadata = resource["metadata"];
  const Value& ready = api::ConditionOf(status, "Ready");
  if (api::IsSuspended(resource)) return "it is suspended";
  if (status["observedGeneration"].AsInt() != metadata["generation"].AsInt() ||
      status["lastHandledRefresh"].text() != metadata["annotations"]["kvsync.io/refresh"].text() ||
      status["rollback"]["pending"].IsTrue())
    return "the controller is at work on it";
  if (ready["status"].text() != "True" || !source.spec) return "it is not ready: " + ready["reason"].text();
  if (const Value* time = status.Find("nextVersionAt")) return "a newer version waits until " + time->text();
  return source.spec->refresh_interval == Duration::zero() ? "its refreshInterval is 0s" : "";
}

}  // namespace

Source Source::OfResource(const Value& resource) {
  const std::string& delivered = resource["status"]["deliveredSpec"].text();
  const auto decoded =
      inputs::DecodeSecret(api::Field(delivered.empty() ? resource : api::SuspendedAt(resource, delivered)));
  Source source = OfStatus(resource["kind"].text(), kube::Name::Of(resource),
                           decoded ? decoded->spec : nullptr, resource["status"]);
  if (decoded) source.namespaces = decoded->namespaces;
  source.doubt = DoubtAbout(resource, source);
  return source;
}

Source Source::OfStatus(std::string_view kind, kube::Name name, std::shared_ptr<const api::SecretSpec> spec,
                        const Value& status) {
  Source source{.kind = std::string(kind),
                .name = std::move(name),
                .spec = std::move(spec),
                .secrets = {status["secretName"].text()},
                .objects = api::VersionsFromValue(status["objects"]),
                .history = api::HistoryFromValue(status["history"]),
                .on_trial = !status["canary"]["workload"].text().empty()};
  if (source.spec && source.spec->target.policy != api::Policy::kNone)
    source.secrets.insert(source.spec->target.Id());
  return source;
}

Source Source::OfExternalSecret(const Value& resource, const api::SecretSpec& spec, const Value& secret) {
  const Value& annotations = secret["metadata"]["annotations"];
  const Value& ready = api::ConditionOf(resource["status"], "Ready");
  Source source{.kind = resource["kind"].text(),
                .name = kube::Name::Of(resource),
                .spec = std::make_shared<const api::SecretSpec>(spec),
                .secrets = {spec.target.name}};
  const Result<Value> objects = ParseJson(annotations[api::ObjectsAnnotation(source.name.name)].text());
  if (!objects) {
    source.doubt = "kvsync has not written its Secret, or you may not list that";
    for (const api::Entry& entry : spec.entries) {
      if (!entry.selector) source.objects.push_back({"", entry.object_type, Lower(entry.object_name)});
    }
    return source;
  }
  source.objects = api::VersionsFromValue(*objects);
  source.doubt = ready["status"].text() != "True"            ? "it is not ready"
                 : spec.refresh_interval == Duration::zero() ? "it does not poll"
                 : resource["status"]["syncedResourceVersion"].text() != api::SyncedVersionOf(resource)
                     ? "the controller is at work on it"
                     : "";

  // All that is known of its past is when the data last changed.
  UnixSeconds changed = api::KeyChanges::Parse(annotations[api::kChangesAnnotation].text()).Latest();
  for (const Value& entry : secret["metadata"]["managedFields"].children()) {
    if (entry["manager"].text() == api::ExternalManager(source.name.name))
      changed = std::max(changed, ParseTimestamp(entry["time"].text()).value_or(0));
  }
  using Trigger = api::PastDelivery::Trigger;
  const UnixSeconds created = kube::CreationTime(secret);
  source.history = {{.time = std::max(changed, created),
                     .trigger = changed == 0 ? Trigger::kFirst : Trigger::kVault,
                     .truncated = true,
                     .versions = std::make_shared<const api::Versions>(source.objects)}};
  return source;
}

Source Source::OfRecipe(std::string_view kind, kube::Name name, const api::Recipe& recipe) {
  Source source{.kind = std::string(kind),
                .name = std::move(name),
                .doubt = "nobody records its versions; `kvsync import` makes a KeyVaultSecret of it"};
  for (const api::Entry& entry : recipe.spec->entries)
    source.objects.push_back({recipe.vault->host, entry.object_type, Lower(entry.object_name)});
  source.objects = api::Normalized(std::move(source.objects));
  return source;
}

}  // namespace kvsync::usage
