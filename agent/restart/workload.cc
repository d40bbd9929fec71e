#include "restart/workload.h"

#include <algorithm>

#include "base/text.h"

namespace kvsync::restart {
namespace {

int64_t Count(const Value& number) { return number.AsInt().value_or(0); }

int64_t Replicas(const Value& object) { return object["spec"]["replicas"].AsInt().value_or(1); }

int64_t ToReplace(const Value& object) {
  return Replicas(object) - Count(object["spec"]["updateStrategy"]["rollingUpdate"]["partition"]);
}

int64_t Available(const kube::Type& type, const Value& object) {
  const bool when_ready = type.kind == kStatefulSet.kind && Count(object["spec"]["minReadySeconds"]) == 0;
  return Count(object["status"][type.kind == kDaemonSet.kind ? "numberAvailable"
                                : when_ready                 ? "readyReplicas"
                                                             : "availableReplicas"]);
}

bool IsObserved(const Value& object) {
  return Count(object["status"]["observedGeneration"]) >=
         std::max<int64_t>(1, Count(object["metadata"]["generation"]));
}

// Whether all pods have the present template and are available, as far as the status has been updated.
bool IsRolledOut(const kube::Type& type, const Value& object) {
  const Value& status = object["status"];
  const int64_t available = Available(type, object);
  if (type.kind == kDaemonSet.kind)
    return std::min(Count(status["updatedNumberScheduled"]), available) >=
           Count(status["desiredNumberScheduled"]);
  if (ParseTimestamp(status["restartedAt"].text()) < ParseTimestamp(object["spec"]["restartAt"].text()))
    return false;
  const int64_t updated = Count(status["updatedReplicas"]);
  if (type.kind == kStatefulSet.kind) return updated >= ToReplace(object) && available >= Replicas(object);
  return updated >= std::max(Replicas(object), Count(status["replicas"])) && available >= updated;
}

Progress ReadProgress(const kube::Type& type, const Value& object) {
  const Value& spec = object["spec"];
  const Value& status = object["status"];
  if (spec["paused"].IsTrue() || spec["updateStrategy"]["type"].text() == "OnDelete" ||
      ToReplace(object) <= 0) {
    return Progress::kPassive;
  }
  if (Count(status["observedGeneration"]) == 0) return Progress::kUnclaimed;
  const auto given_up = [](const Value& each) { return each["reason"].text() == "ProgressDeadlineExceeded"; };
  const bool ended =
      IsRolledOut(type, object) || std::ranges::any_of(status["conditions"].children(), given_up);
  return IsObserved(object) && ended ? Progress::kSettled : Progress::kRolling;
}

// A Deployment keeps old pods until new ones are available. The others stop a pod first, and Recreate stops
// all. A Rollout may wait for a person.
int RiskOf(const kube::Type& type, const Value& object) {
  if (type.kind == kRollout.kind) return 4;
  if (type.kind == kDeployment.kind) return object["spec"]["strategy"]["type"].text() == "Recreate" ? 3 : 0;
  return type.kind == kDaemonSet.kind ? 1 : 2;
}

// A StatefulSet updates from its highest ordinal down, and never replaces a pod that has not become ready.
std::string RemedyFor(const kube::Type& type, const Value& object) {
  if (type.kind != kStatefulSet.kind) return "";
  const kube::Name name = kube::Name::Of(object);
  const int64_t ordinal = Count(object["spec"]["ordinals"]["start"]) + Replicas(object) -
                          std::max<int64_t>(1, Count(object["status"]["updatedReplicas"]));
  return fmt::format("If its pod stays unready, run: kubectl delete pod {}-{} -n {}", name.name, ordinal,
                     name.ns);
}

std::string FormatSelector(const Value& selector) {
  std::vector<std::string> terms;
  for (const Value& label : selector["matchLabels"].children())
    terms.push_back(label.name() + "=" + label.text());
  for (const Value& expression : selector["matchExpressions"].children()) {
    const std::string& key = expression["key"].text();
    const std::string test = Lower(expression["operator"].text());
    terms.push_back(test == "exists" ? key
                    : test == "doesnotexist"
                        ? "!" + key
                        : fmt::format("{} {} ({})", key, test, Join(expression["values"].AsList(), ",")));
  }
  return Join(terms, ",");
}

}  // namespace

UnixSeconds LastEdit(const Value& object) {
  UnixSeconds edited = kube::CreationTime(object);
  for (const Value& entry : object["metadata"]["managedFields"].children()) {
    if (entry["manager"].text() == kFieldManager || !entry["subresource"].text().empty()) continue;
    edited = std::max(edited, ParseTimestamp(entry["time"].text()).value_or(0));
  }
  return edited;
}

std::optional<Workload> ReadWorkload(const kube::Type& type, const Value& object, bool reloader_annotations) {
  const Value& metadata = object["metadata"];
  std::vector<Use> uses = ReadUses(object, reloader_annotations);
  if (uses.empty() || kube::IsBeingDeleted(object)) return std::nullopt;

  return Workload{
      .subject = kube::Subject::Of(type, object),
      .resource_version = kube::VersionOf(object),
      .uses = std::move(uses),
      .record = metadata["annotations"][kRecordAnnotation].text(),
      .pause_period = reloader_annotations ? ReadPausePeriod(object) : Duration::zero(),
      .created = kube::CreationTime(object),
      .edited = LastEdit(object),
      .progress = ReadProgress(type, object),
      .in_place = type.kind == kRollout.kind &&
                  (object["spec"]["template"]["spec"].IsNull() ||
                   metadata["annotations"]["reloader.stakater.com/rollout-strategy"].text() == "restart"),
      .selector = FormatSelector(object["spec"]["selector"]),
      .complete = IsObserved(object) && IsRolledOut(type, object) && Available(type, object) > 0,
      .serving = Available(type, object) > 0,
      .risk = RiskOf(type, object),
      .remedy = RemedyFor(type, object)};
}

}  // namespace kvsync::restart
