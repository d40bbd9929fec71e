#include "restart/workload.h"

#include <algorithm>

#include "base/text.h"

namespace kvsync::restart {
namespace {

int64_t Count(const Value& number) { return number.AsInt().value_or(0); }

Progress ReadProgress(const kube::Type& type, const Value& object) {
  const Value& spec = object["spec"];
  const Value& status = object["status"];
  const int64_t replicas = spec["replicas"].AsInt().value_or(1);
  const int64_t to_replace = replicas - Count(spec["updateStrategy"]["rollingUpdate"]["partition"]);
  if (spec["paused"].IsTrue() || spec["updateStrategy"]["type"].text() == "OnDelete" || to_replace <= 0) {
    return Progress::kPassive;
  }
  const int64_t observed = Count(status["observedGeneration"]);
  if (observed == 0) return Progress::kUnclaimed;
  if (observed < Count(object["metadata"]["generation"])) return Progress::kRolling;

  bool settled = false;
  if (type.kind == kDaemonSet.kind) {
    settled = std::min(Count(status["updatedNumberScheduled"]), Count(status["numberAvailable"])) >=
              Count(status["desiredNumberScheduled"]);
  } else if (type.kind == kStatefulSet.kind) {
    settled = Count(status["updatedReplicas"]) >= to_replace && Count(status["readyReplicas"]) >= replicas;
  } else {
    const int64_t updated = Count(status["updatedReplicas"]);
    const auto given_up = [](const Value& each) {
      return each["reason"].text() == "ProgressDeadlineExceeded";
    };
    settled = (updated >= std::max(replicas, Count(status["replicas"])) &&
               Count(status["availableReplicas"]) >= updated) ||
              std::ranges::any_of(status["conditions"].children(), given_up);
  }
  return settled ? Progress::kSettled : Progress::kRolling;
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

  return Workload{.subject = kube::Subject::Of(type, object),
                  .resource_version = kube::VersionOf(object),
                  .uses = std::move(uses),
                  .record = metadata["annotations"][kRecordAnnotation].text(),
                  .pause_period = reloader_annotations ? ReadPausePeriod(object) : Duration::zero(),
                  .created = kube::CreationTime(object),
                  .edited = LastEdit(object),
                  .progress = ReadProgress(type, object),
                  .selector = FormatSelector(object["spec"]["selector"])};
}

}  // namespace kvsync::restart
