#include "explain/writers.h"

#include "api/decode.h"
#include "base/text.h"
#include "explain/commands.h"
#include "explain/explain.h"
#include "inputs/kvsync/decode.h"
#include "kube/kinds.h"

namespace kvsync::explain {
namespace {

// Empty if the resource writes nothing in a namespace with these labels.
std::string TargetOf(const kube::Type& type, const Value& resource, const StringMap& labels) {
  if (!MaySelect(type, resource, labels)) return "";
  if (const auto decoded = inputs::DecodeSecret(api::Field(resource)))
    return decoded->spec->target.policy != api::Policy::kNone ? decoded->spec->target.Id() : "";
  // An invalid spec is a likely reason for a Secret that is missing or out of date.
  const Value& target =
      (kube::IsClusterScoped(type) ? resource["spec"]["secret"] : resource["spec"])["target"];
  if (target[kube::IsExternal(type) ? "creationPolicy" : "policy"].text() == "None") return "";
  return api::DataId(target["kind"].text() == kube::kConfigMap.kind,
                     (target["name"].text().empty() ? resource["metadata"] : target)["name"].text());
}

}  // namespace

bool MaySelect(const kube::Type& type, const Value& resource, const StringMap& labels) {
  if (!kube::IsClusterScoped(type)) return true;
  const auto selector = api::DecodeLabelSelector(api::Field(resource)["spec"]["namespaceSelector"]);
  return !selector || selector->Matches(labels);
}

Result<Writers> FindWriters(Cluster& cluster, const std::string& ns, std::vector<Unchecked>& unchecked) {
  const StringMap labels =
      cluster.Get(kube::kNamespace, {.name = ns}).value_or(Value())["metadata"]["labels"].AsMap();
  Writers writers;
  for (const kube::Type& type :
       {kube::kKeyVaultSecret, kube::kClusterKeyVaultSecret, kube::kExternalSecret}) {
    const auto add = [&](const Value& resource) {
      if (const std::string target = TargetOf(type, resource, labels); !target.empty())
        writers.emplace(target, Source{type, kube::Name::Of(resource), resource});
    };
    KVSYNC_TRY(AllowRefusal(
        cluster, type, cluster.ForEach(type, kube::IsClusterScoped(type) ? "" : ns, "", add), unchecked));
  }
  return writers;
}

void AddClassWriter(const Source& provider_class, Writers& writers) {
  for (const Value& item : provider_class.object["spec"]["secretObjects"].children())
    writers.emplace(Trim(item["secretName"].text()), provider_class);
}

std::vector<const Source*> WritersOf(const std::string& secret, const Writers& writers) {
  std::vector<const Source*> found;
  for (auto [each, end] = writers.equal_range(secret); each != end; ++each) found.push_back(&each->second);
  return found;
}

Diagnosis DiagnoseUnwritten(const kube::Name& secret, std::initializer_list<const Writers*> known) {
  std::vector<std::string> written;
  for (const Writers* writers : known) {
    for (const auto& [name, writer] : *writers) written.push_back(name);
  }
  return {.reason = "SecretNotFound",
          .message = fmt::format("it does not exist in namespace {}, and no resource writes it{}", secret.ns,
                                 DidYouMean(secret.name, written)),
          .broken = Link::kResource,
          .fixes = {{"Create a KeyVaultSecret for it", Shell("kubectl apply -n {} -f FILE", secret.ns)}}};
}

}  // namespace kvsync::explain
