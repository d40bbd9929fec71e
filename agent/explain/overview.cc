#include "explain/overview.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/sort.h"
#include "explain/commands.h"
#include "explain/consumer.h"
#include "explain/pod.h"
#include "explain/snapshot.h"
#include "kube/kinds.h"
#include "restart/workload.h"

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

// The status of a ClusterKeyVaultSecret counts the namespaces that are ready, but names only one that fails.
bool FailsOnlyElsewhere(Cluster& cluster, const Value& resource, const std::string& ns) {
  const Value& status = resource["status"];
  const std::string& named = status["facts"]["namespace"].text();
  if (named.empty() || named == ns) return false;
  int64_t selected = 0;
  const auto count = [&](const Value& each) {
    if (MaySelect(kube::kClusterKeyVaultSecret, resource, each["metadata"]["labels"].AsMap())) ++selected;
  };
  return cluster.ForEach(kube::kNamespace, "", "", count) &&
         selected == status["readyNamespaces"].AsInt().value_or(0) + 1;
}

// For a Secret that does not exist, and whose writer is not among the faults.
Diagnosis DiagnoseNotWritten(const Source& writer) {
  return {.reason = "SecretNotFound",
          .message = fmt::format("it does not exist, though {} {} should write it", writer.type.kind,
                                 writer.name.name),
          .broken = Link::kSecret,
          .fixes = {{"See its status and its Events", Kubectl("describe", writer.type, writer.name)}}};
}

class Surveyor {
 public:
  Surveyor(Cluster& cluster, std::string ns)
      : live_(cluster), snapshot_(cluster, ns.empty()), ns_(std::move(ns)) {}

  Result<Overview> Run() {
    for (const kube::Type& type : kSurveyedTypes) {
      if (!ns_.empty() && kube::IsClusterScoped(type)) continue;
      // The roles view and edit cover SecretProviderClasses only where the CSI driver's chart has added them.
      const Result<> added = AddResources(type);
      KVSYNC_TRY(type.kind == kube::kProviderClass.kind ? Excuse(type, added) : Allow(type, added));
    }
    if (!ns_.empty()) KVSYNC_TRY(Excuse(kube::kClusterKeyVaultSecret, AddSharedResources()));
    // Workloads come before pods, so that one fault stands for all of a workload's pods.
    for (const kube::Type& type : restart::kWorkloadTypes) KVSYNC_TRY(Excuse(type, AddConsumers(type)));
    KVSYNC_TRY(Allow(kube::kPod, AddConsumers(kube::kPod)));
    overview_.secrets_unseen |= snapshot_.HasMissed(kube::kSecret);

    for (auto& [cause, group] : groups_) overview_.groups.push_back(std::move(group));
    StableSortBy(overview_.groups, &std::vector<Diagnosis>::size, std::greater());
    if (needs_controller_) AddLeadership();
    return std::move(overview_);
  }

 private:
  Result<> Allow(const kube::Type& type, const Result<>& result) {
    return AllowRefusal(live_, type, result, overview_.unchecked);
  }

  // As Allow, but the lack of a right only earns a note.
  Result<> Excuse(const kube::Type& type, const Result<>& result) {
    if (result || !IsForbidden(result.error())) return Allow(type, result);
    overview_.kinds_unseen.emplace_back(type.kind);
    return {};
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
      AddResource(type, resource, KVSYNC_UNWRAP(ExplainResource(snapshot_, type, resource)));
    }
    return {};
  }

  void AddResource(const kube::Type& type, const Value& resource, Diagnosis diagnosis) {
    needs_controller_ |= NeedsController(type, resource);
    if (diagnosis.broken) failing_.emplace(type.kind, kube::Name::Of(resource));
    Add(std::move(diagnosis));
    ++overview_.checked;
  }

  // The ClusterKeyVaultSecrets that select the one namespace.
  Result<> AddSharedResources() {
    const kube::Type& type = kube::kClusterKeyVaultSecret;
    const std::vector<Value> resources = KVSYNC_UNWRAP(snapshot_.List(type, ""));
    if (resources.empty()) return {};
    const Value space = KVSYNC_UNWRAP(snapshot_.Get(kube::kNamespace, {.name = ns_}));
    const StringMap labels = space["metadata"]["labels"].AsMap();
    for (const Value& resource : resources) {
      if (!MaySelect(type, resource, labels)) continue;
      Diagnosis diagnosis = KVSYNC_UNWRAP(ExplainResource(snapshot_, type, resource));
      if (diagnosis.reason != "Pending" && FailsOnlyElsewhere(snapshot_, resource, ns_))
        diagnosis.broken.reset();
      AddResource(type, resource, std::move(diagnosis));
    }
    return {};
  }

  Result<> AddConsumers(const kube::Type& type) {
    for (const Consumer& consumer : KVSYNC_UNWRAP(ListConsumers(live_, type, ns_))) {
      const bool has_secrets = !consumer.secrets.empty() && KVSYNC_UNWRAP(CanSeeSecrets());
      if (has_secrets) KVSYNC_TRY(AddMissingSecrets(type, consumer));
      const Result<bool> has_volumes = AddVolumes(type, consumer);
      // A template's volumes take only kinds whose refusal has been recorded already.
      if (!has_volumes && (type.kind == kube::kPod.kind || !IsForbidden(has_volumes.error())))
        KVSYNC_TRY(Allow(type, Failure(has_volumes.error())));
      if (has_secrets || has_volumes.value_or(false)) ++overview_.checked;
    }
    return {};
  }

  // Gives whether any volume concerns kvsync.
  Result<bool> AddVolumes(const kube::Type& type, const Consumer& consumer) {
    if (consumer.volumes.IsNull()) return false;
    std::vector<Value> events;
    if (type.kind == kube::kPod.kind) events = KVSYNC_UNWRAP(snapshot_.EventsOf(consumer.volumes));
    std::vector<Diagnosis> found =
        KVSYNC_UNWRAP(DiagnosePod(snapshot_, consumer.volumes, std::move(events), nullptr));
    for (Diagnosis& each : found) {
      AttributeTo(type, consumer.name, each);
      Add(std::move(each));
    }
    return !found.empty();
  }

  // Without the list, each Secret would take a request of its own.
  Result<bool> CanSeeSecrets() {
    if (!secrets_listed_) {
      const Result<> listed = snapshot_.ForEach(kube::kSecret, ns_, "", [](const Value&) {});
      if (!listed && !IsForbidden(listed.error())) KVSYNC_TRY(Allow(kube::kSecret, listed));
      secrets_listed_ = listed.has_value();
      overview_.secrets_unseen |= !listed;
    }
    return *secrets_listed_;
  }

  Result<> AddMissingSecrets(const kube::Type& type, const Consumer& consumer) {
    for (const std::string& name : consumer.secrets) {
      const kube::Name secret{consumer.name.ns, name};
      if (const Value found = KVSYNC_UNWRAP(snapshot_.Get(kube::kSecret, secret)); !found.IsNull()) continue;
      if (consumer.is_replica && missed_by_workloads_.contains(secret)) continue;
      // A class makes its Secrets only once a pod has mounted it.
      const Result<Writers> classes = ClassWritersOf(snapshot_, consumer);
      if (!classes || classes->contains(name)) continue;
      const Writers& writers = *KVSYNC_UNWRAP(WritersIn(secret.ns));
      const std::vector<const Source*> own = WritersOf(name, writers);
      const auto is_listed = [this](const Source* each) {
        return failing_.contains({each->type.kind, each->name});
      };
      if (std::ranges::any_of(own, is_listed)) continue;

      Diagnosis diagnosis = own.empty() ? DiagnoseUnwrittenUse(secret, {&*classes, &writers})
                                        : DiagnoseNotWritten(*own.front());
      diagnosis.part = "Secret " + name;
      AttributeTo(type, consumer.name, diagnosis);
      Add(std::move(diagnosis));
      if (type.kind != kube::kPod.kind) missed_by_workloads_.insert(secret);
    }
    return {};
  }

  Result<const Writers*> WritersIn(const std::string& ns) {
    const auto [entry, is_new] = writers_.try_emplace(ns);
    std::vector<Unchecked> noted_already;
    if (is_new) entry->second = KVSYNC_UNWRAP(FindWriters(snapshot_, ns, noted_already));
    return &entry->second;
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
  std::set<std::pair<std::string_view, kube::Name>> failing_;  // resources, by kind and name
  std::set<kube::Name> missed_by_workloads_;                   // Secrets
  std::map<std::string, Writers> writers_;                     // by namespace
  std::optional<bool> secrets_listed_;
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
