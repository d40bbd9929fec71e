#include "explain/explain.h"

#include <algorithm>
#include <array>

#include "base/move_to_front.h"
#include "base/text.h"
#include "explain/commands.h"
#include "kube/kinds.h"
#include "restart/workload.h"

namespace kvsync::explain {
namespace {

// What a controller last reported may have become wrong since, whether it was good or bad.
void BlameController(const std::string& vacancy, Diagnosis& diagnosis) {
  if (diagnosis.reason == "Pending") {
    diagnosis.message = fmt::format("{}; {}", vacancy, diagnosis.message);
    return;
  }
  diagnosis.message = diagnosis.broken
                          ? fmt::format("{}. The last report, which may be out of date, is {}: {}", vacancy,
                                        diagnosis.reason, diagnosis.message)
                          : vacancy + ". The last report had no fault, but may be out of date";
  diagnosis.reason = "NoController";
  diagnosis.cause.clear();
  diagnosis.broken = Link::kController;
  diagnosis.passed.clear();
  diagnosis.fixes.insert(diagnosis.fixes.begin(), {FindAgent(""), ReadLog("")});
}

Explanation WithLeadership(Cluster& cluster, Explanation explanation) {
  std::vector<Diagnosis>& diagnoses = explanation.diagnoses;
  if (std::ranges::none_of(diagnoses, &Diagnosis::needs_controller)) return explanation;
  const Leadership& leadership = explanation.leadership.emplace(FindLeadership(cluster));
  if (leadership.state == Leadership::State::kVacant) {
    MoveToFront(diagnoses, &Diagnosis::needs_controller);
    for (Diagnosis& diagnosis : diagnoses) {
      if (diagnosis.needs_controller) BlameController(leadership.message, diagnosis);
    }
  }
  return explanation;
}

}  // namespace

std::span<const KnownKind> KnownKinds() {
  static constexpr auto kKinds = std::to_array<KnownKind>({{"kvs", kube::kKeyVaultSecret},
                                                           {"ckvs", kube::kClusterKeyVaultSecret},
                                                           {"kv", kube::kKeyVault},
                                                           {"ckv", kube::kClusterKeyVault},
                                                           {"kvp", kube::kKeyVaultPush},
                                                           {"spc", kube::kProviderClass},
                                                           {"es", kube::kExternalSecret},
                                                           {"ces", kube::kClusterExternalSecret},
                                                           {"ps", kube::kPushSecret},
                                                           {"ss", kube::kSecretStore},
                                                           {"css", kube::kClusterSecretStore},
                                                           {"po", kube::kPod},
                                                           {"deploy", restart::kDeployment},
                                                           {"sts", restart::kStatefulSet},
                                                           {"ds", restart::kDaemonSet},
                                                           {"secret", kube::kSecret}});
  return kKinds;
}

Result<> AllowRefusal(Cluster& cluster, const kube::Type& type, const Result<>& result,
                      std::vector<Unchecked>& unchecked) {
  if (result || IsOutOfReach(result.error())) return result;
  if (std::ranges::count(unchecked, type.kind, &Unchecked::kind) == 0 && cluster.MayBeInstalled(type))
    unchecked.push_back({std::string(type.kind), result.error().message()});
  return {};
}

bool NeedsController(const kube::Type& type, const Value& resource) {
  return type.kind != kube::kProviderClass.kind || !resource["spec"]["secretObjects"].children().empty();
}

Result<kube::Type> TypeCalled(std::string_view typed) {
  const std::string word = Lower(typed.substr(0, typed.find('.')));
  std::vector<std::string> kinds;
  for (const auto& [abbreviation, type] : KnownKinds()) {
    if (word == abbreviation || word == Lower(type.kind) || word == type.plural) return type;
    kinds.emplace_back(type.kind);
  }
  return InvalidSpec("cannot explain the kind \"{}\"{}", Abbreviate(typed, 100),
                     DidYouMean(word, kinds, "; use one of " + Join(kinds, ", ")));
}

Result<Value> FindObject(Cluster& cluster, const kube::Type& type, kube::Name name) {
  if (type.kind.starts_with("Cluster")) name.ns.clear();
  Value object = KVSYNC_UNWRAP(cluster.Get(type, name));
  if (object.IsNull()) {
    const std::string nearest = cluster.NearestTo(type, name);
    return InvalidSpec("there is no {} {}{}{}", type.kind, name.name,
                       name.ns.empty() ? "" : " in namespace " + name.ns,
                       nearest.empty() ? "" : "; did you mean " + nearest + "?");
  }
  return object;
}

Result<Explanation> Explain(Cluster& cluster, const kube::Type& type, const kube::Name& name) {
  if (type.kind == kube::kSecret.kind)
    return WithLeadership(cluster, KVSYNC_UNWRAP(ExplainSecret(cluster, name)));
  const Value object = KVSYNC_UNWRAP(FindObject(cluster, type, name));
  if (std::ranges::count(restart::kWorkloadTypes, type.kind, &kube::Type::kind) > 0)
    return WithLeadership(cluster, KVSYNC_UNWRAP(ExplainWorkload(cluster, type, object)));
  Explanation explanation;
  if (type.kind == kube::kPod.kind) {
    explanation.diagnoses = KVSYNC_UNWRAP(ExplainPod(cluster, object));
  } else {
    explanation.diagnoses.push_back(KVSYNC_UNWRAP(ExplainResource(cluster, type, object)));
    explanation.diagnoses.back().needs_controller = NeedsController(type, object);
  }
  return WithLeadership(cluster, std::move(explanation));
}

}  // namespace kvsync::explain
