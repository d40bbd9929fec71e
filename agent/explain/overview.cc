#include "explain/overview.h"

#include <algorithm>
#include <map>

#include "base/sort.h"
#include "explain/commands.h"
#include "explain/pod.h"
#include "explain/snapshot.h"
#include "kube/kinds.h"

namespace kvsync::explain {
namespace {

// Vaults come before their readers, so that a group begins with the object that is nearest to its cause.
constexpr std::array kSurveyedTypes{
    kube::kClusterKeyVault,       kube::kKeyVault,       kube::kClusterSecretStore, kube::kSecretStore,
    kube::kClusterKeyVaultSecret, kube::kKeyVaultSecret, kube::kKeyVaultPush,       kube::kProviderClass,
    kube::kClusterExternalSecret, kube::kExternalSecret, kube::kPushSecret};

bool IsForeignStore(const Value& store) {
  return !store.IsNull() && store["spec"]["provider"]["azurekv"].IsNull();
}

// Other projects' kinds also serve providers that are not Azure.
bool IsForAnotherProvider(Cluster& cluster, const kube::Type& type, const Value& resource) {
  const Value& spec = resource["spec"];
  if (type.kind == kube::kProviderClass.kind) return spec["provider"].text() != "azure";
  if (!kube::IsExternal(type)) return false;
  if (kube::IsVault(type)) return IsForeignStore(resource);
  const auto is_foreign = [&](const Value& ref) {
    const bool shared = ref["kind"].text() == kube::kClusterSecretStore.kind;
    const kube::Name name{shared ? "" : kube::Name::Of(resource).ns, ref["name"].text()};
    return !name.name.empty() && (shared || !name.ns.empty()) &&
           IsForeignStore(
               cluster.Get(shared ? kube::kClusterSecretStore : kube::kSecretStore, name).value_or(Value()));
  };
  return is_foreign(spec["secretStoreRef"]) || is_foreign(spec["externalSecretSpec"]["secretStoreRef"]) ||
         std::ranges::any_of(spec["secretStoreRefs"].children(), is_foreign);
}

// What judging a pod's volumes takes. Null if none of them is ours.
Value VolumesPart(const Value& pod) {
  Value volumes = Value::Array();
  for (const Value& volume : pod["spec"]["volumes"].children()) {
    if (IsOurVolume(volume)) volumes.Push(volume);
  }
  if (volumes.children().empty()) return {};
  const Value& metadata = pod["metadata"];
  return Value::Object(
      {{"metadata",
        Value::Object(
            {{"name", metadata["name"]}, {"namespace", metadata["namespace"]}, {"uid", metadata["uid"]}})},
       {"spec", Value::Object({{"nodeName", pod["spec"]["nodeName"]}, {"volumes", volumes}})},
       {"status",
        Value::Object({{"phase", pod["status"]["phase"]}, {"conditions", pod["status"]["conditions"]}})}});
}

class Surveyor {
 public:
  Surveyor(Cluster& cluster, std::string ns)
      : live_(cluster), snapshot_(cluster, ns.empty()), ns_(std::move(ns)) {}

  Result<Overview> Run() {
    for (const kube::Type& type : kSurveyedTypes) {
      if (ns_.empty() || !kube::IsClusterScoped(type)) KVSYNC_TRY(Allow(type, AddResources(type)));
    }
    KVSYNC_TRY(Allow(kube::kPod, AddPods()));
    overview_.secrets_unseen = snapshot_.HasMissed(kube::kSecret);

    for (auto& [cause, group] : groups_) overview_.groups.push_back(std::move(group));
    StableSortBy(overview_.groups, &std::vector<Diagnosis>::size, std::greater());
    if (needs_controller_) AddLeadership();
    return std::move(overview_);
  }

 private:
  Result<> Allow(const kube::Type& type, const Result<>& result) {
    return AllowRefusal(live_, type, result, overview_.unchecked);
  }

  void Add(Diagnosis diagnosis) {
    if (!diagnosis.broken) return;
    std::vector<Diagnosis>& group = groups_[{diagnosis.reason, diagnosis.cause, *diagnosis.broken}];
    group.push_back(std::move(diagnosis));
  }

  Result<> AddResources(const kube::Type& type) {
    std::vector<kube::Name> names;
    KVSYNC_TRY(snapshot_.ForEach(type, ns_, "",
                                 [&names](const Value& each) { names.push_back(kube::Name::Of(each)); }));
    for (const kube::Name& name : names) {
      const Value resource = KVSYNC_UNWRAP(snapshot_.Get(type, name));
      if (IsForAnotherProvider(snapshot_, type, resource)) continue;
      needs_controller_ |= NeedsController(type, resource);
      Add(KVSYNC_UNWRAP(ExplainResource(snapshot_, type, resource)));
      ++overview_.checked;
    }
    return {};
  }

  // A pod that has no node yet waits for the scheduler, and not for its volumes.
  Result<> AddPods() {
    std::vector<Value> pods;
    KVSYNC_TRY(live_.ForEach(kube::kPod, ns_, "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed",
                             [&pods](const Value& pod) {
                               if (Value part = VolumesPart(pod);
                                   !part.IsNull() && !kube::IsBeingDeleted(pod))
                                 pods.push_back(std::move(part));
                             }));
    for (const Value& pod : pods) KVSYNC_TRY(Allow(kube::kPod, AddPod(pod)));
    return {};
  }

  Result<> AddPod(const Value& pod) {
    std::vector<Value> events = KVSYNC_UNWRAP(snapshot_.EventsOf(pod));
    std::vector<Diagnosis> found = KVSYNC_UNWRAP(DiagnosePod(snapshot_, pod, std::move(events), nullptr));
    if (!found.empty()) ++overview_.checked;
    for (Diagnosis& each : found) Add(std::move(each));
    return {};
  }

  void AddLeadership() {
    const Leadership& leadership = overview_.leadership.emplace(FindLeadership(live_));
    if (leadership.state != Leadership::State::kVacant) return;
    const Diagnosis vacancy{.subject = "Controller",
                            .reason = "NoController",
                            .message = leadership.message + ", and every status may be out of date",
                            .broken = Link::kController,
                            .fixes = {FindAgent(""), ReadLog("")}};
    overview_.groups.insert(overview_.groups.begin(), std::vector{vacancy});
  }

  Cluster& live_;
  Snapshot snapshot_;
  const std::string ns_;
  std::map<std::tuple<std::string, std::string, Link>, std::vector<Diagnosis>> groups_;
  bool needs_controller_ = false;
  Overview overview_;
};

}  // namespace

Result<Overview> TakeOverview(Cluster& cluster, const std::string& ns) {
  // A mistyped namespace has empty lists, and must not pass for a healthy one.
  if (!ns.empty()) {
    if (const Result<Value> found = FindObject(cluster, kube::kNamespace, {.name = ns});
        !found && !IsForbidden(found.error()))
      return Failure(found.error());
  }
  return Surveyor(cluster, ns).Run();
}

}  // namespace kvsync::explain
