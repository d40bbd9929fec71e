#include "usage/source.h"

#include "api/revision.h"
#include "api/suspension.h"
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
    source.secrets.insert(source.spec->target.name);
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
