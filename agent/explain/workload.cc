#include "explain/explain.h"

#include <algorithm>
#include <set>

#include "api/decode.h"
#include "base/text.h"
#include "explain/commands.h"
#include "explain/pod.h"
#include "explain/snapshot.h"
#include "kube/kinds.h"
#include "restart/workload.h"

namespace kvsync::explain {
namespace {

// A selector may also match the pods of others, such as a Job's.
bool BelongsToAnother(const Value& pod, const kube::Type& type, const std::string& name) {
  const bool by_replica_set = type.kind == restart::kDeployment.kind;
  const std::string owner =
      by_replica_set ? name + "-" + pod["metadata"]["labels"]["pod-template-hash"].text() : name;
  return std::ranges::any_of(pod["metadata"]["ownerReferences"].children(), [&](const Value& each) {
    return each["controller"].IsTrue() &&
           (each["kind"].text() != (by_replica_set ? "ReplicaSet" : type.kind) ||
            each["name"].text() != owner);
  });
}

Result<> ListPods(Cluster& cluster, const kube::Type& type, const Value& workload, std::vector<Value>& pods) {
  const kube::Name name = kube::Name::Of(workload);
  const api::LabelSelector selector =
      KVSYNC_UNWRAP(api::DecodeLabelSelector(api::Field(workload)["spec"]["selector"]));
  return cluster.ForEachLabelled(kube::kPod, name.ns, selector.ToString(), [&](const Value& pod) {
    if (!HasEnded(pod) && !kube::IsBeingDeleted(pod) && !BelongsToAnother(pod, type, name.name))
      pods.push_back(pod);
  });
}

// Keeps one diagnosis for each part and cause. `pod` is empty for the template.
void MergeDiagnosis(Diagnosis diagnosis, const std::string& pod, std::vector<Diagnosis>& merged) {
  auto same = std::ranges::find_if(merged, [&diagnosis](const Diagnosis& each) {
    return each.part == diagnosis.part && each.broken == diagnosis.broken &&
           (!each.broken || (each.reason == diagnosis.reason && each.cause == diagnosis.cause));
  });
  if (same == merged.end()) same = merged.insert(same, std::move(diagnosis));
  if (same->broken && !pod.empty() && (same->pods.empty() || same->pods.back() != pod))
    same->pods.push_back(pod);
}

// What works in some pods is of no interest while it fails in others.
void DropPartlyHealthy(std::vector<Diagnosis>& diagnoses) {
  std::set<std::string> failing;
  for (const Diagnosis& each : diagnoses) {
    if (each.broken) failing.insert(each.part);
  }
  std::erase_if(diagnoses,
                [&failing](const Diagnosis& each) { return !each.broken && failing.contains(each.part); });
}

UnixSeconds LastWriteForRestart(const Value& workload) {
  for (const Value& entry : workload["metadata"]["managedFields"].children()) {
    if (entry["manager"].text() == restart::kFieldManager)
      return ParseTimestamp(entry["time"].text()).value_or(0);
  }
  return 0;
}

// The controller's last word on a restart, unless it has written the workload since.
std::optional<Diagnosis> DiagnoseRestart(const kube::Type& type, const Value& workload,
                                         const std::vector<Value>& events) {
  const auto last = std::find_if(events.rbegin(), events.rend(), [](const Value& event) {
    const std::string& reason = event["reason"].text();
    return reason == "SecretChanged" || reason == "WaitingForCanary" || reason == "RestartPostponed" ||
           reason == "RestartFailed";
  });
  if (last == events.rend() || restart::ReadUses(workload, true).empty()) return std::nullopt;
  const std::string& reason = (*last)["reason"].text();
  const UnixSeconds time = ParseTimestamp((*last)["lastTimestamp"].text()).value_or(0);
  if (reason == "SecretChanged" || LastWriteForRestart(workload) > time) return std::nullopt;

  Diagnosis diagnosis{
      .reason = reason,
      .message = fmt::format("{} (reported at {})", (*last)["message"].text(), FormatTimestamp(time)),
      .part = "restart"};
  if (reason == "WaitingForCanary") return diagnosis;
  diagnosis.broken = Link::kRestart;
  const kube::Name name = kube::Name::Of(workload);
  if (reason == "RestartPostponed") {
    diagnosis.fixes = {
        {"Restore what is missing, or take it out of the pod's template", Kubectl("edit", type, name)}};
  } else {
    diagnosis.fixes = {{"Find the policy or the webhook that refuses kvsync's patch",
                        "kubectl get validatingadmissionpolicies,validatingwebhookconfigurations"},
                       {"Until that is lifted, restart the pods yourself",
                        Shell("kubectl rollout restart {} {} -n {}", Lower(type.kind), name.name, name.ns)}};
  }
  return diagnosis;
}

// The advice for a pod leaves its workload to be filled in.
void FillInWorkload(const std::string& workload, Fix& fix) {
  for (const std::string_view start : {"kubectl edit ", "kubectl set serviceaccount "}) {
    constexpr std::string_view kPlaceholder = "WORKLOAD";
    if (fix.command.starts_with(fmt::format("{}{} ", start, kPlaceholder)))
      fix.command.replace(start.size(), kPlaceholder.size(), Quoted(workload));
  }
}

}  // namespace

Value TemplateAsPod(const Value& workload) {
  return Value::Object({{"metadata", Value::Object({{"namespace", kube::Name::Of(workload).ns}})},
                        {"spec", workload["spec"]["template"]["spec"]}});
}

void AttributeTo(const kube::Type& type, const kube::Name& name, Diagnosis& diagnosis) {
  diagnosis.subject = fmt::format("{} {}, {}", type.kind, name.ToString(), diagnosis.part);
  if (type.kind == kube::kPod.kind) return;
  for (Fix& fix : diagnosis.fixes) FillInWorkload(fmt::format("{}/{}", Lower(type.kind), name.name), fix);
}

Result<Explanation> ExplainWorkload(Cluster& cluster, const kube::Type& type, const Value& workload) {
  const kube::Name name = kube::Name::Of(workload);
  Snapshot snapshot(cluster, false);
  Explanation explanation;
  auto& [diagnoses, leadership, unchecked] = explanation;

  const Writers writers = KVSYNC_UNWRAP(FindWriters(snapshot, name.ns, unchecked));
  // As for a pod, a namespace's users need not be able to list the other kinds.
  std::erase_if(unchecked, [](const Unchecked& each) { return each.kind != kube::kKeyVaultSecret.kind; });
  std::vector<Value> pods;
  KVSYNC_TRY(AllowRefusal(cluster, kube::kPod, ListPods(cluster, type, workload, pods), unchecked));
  const Result<std::vector<Value>> own_events = snapshot.EventsOf(workload);
  KVSYNC_TRY(AllowRefusal(cluster, kube::kEvent, own_events.map([](const auto&) {}), unchecked));

  // The template comes last, as a pod's report of the same fault says more.
  pods.push_back(TemplateAsPod(workload));
  for (const Value& pod : pods) {
    std::vector<Diagnosis> found = KVSYNC_UNWRAP(
        DiagnosePod(snapshot, pod, snapshot.EventsOf(pod).value_or(std::vector<Value>()), &writers));
    for (Diagnosis& each : found) MergeDiagnosis(std::move(each), kube::Name::Of(pod).name, diagnoses);
  }
  DropPartlyHealthy(diagnoses);
  if (own_events) {
    if (std::optional<Diagnosis> restart = DiagnoseRestart(type, workload, *own_events))
      diagnoses.push_back(std::move(*restart));
  }

  for (Diagnosis& diagnosis : diagnoses) AttributeTo(type, name, diagnosis);
  if (diagnoses.empty()) diagnoses.push_back(NothingOfOurs(fmt::format("{} {}", type.kind, name.ToString())));
  return explanation;
}

}  // namespace kvsync::explain
