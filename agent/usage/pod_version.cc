#include "usage/pod_version.h"

#include <algorithm>

#include "base/text.h"
#include "inputs/formats.h"
#include "restart/secret_state.h"
#include "restart/uses.h"

namespace kvsync::usage {
namespace {

using Way = Intake::Way;

// The kubelet reads a container's variables a moment before it starts, and by another clock.
constexpr UnixSeconds kStartAllowance = 2;

const Value& Named(const Value& list, const std::string& name) {
  static const Value kNone;
  const auto found =
      std::ranges::find(list.children(), name, [](const Value& each) { return each["name"].text(); });
  return found == list.children().end() ? kNone : *found;
}

void AddVolume(const Value& volume, Intake intake, std::vector<Intake>& intakes) {
  intake.volume = volume["name"].text();
  intake.way = Way::kSecretFiles;
  for (const restart::Use& use : restart::ReadPodUses(Value::Object({{"volumes", Value::Array({volume})}}))) {
    intake.name = use.secret;
    intake.key = use.key;
    intakes.push_back(intake);
  }
  intake.key.clear();
  intake.way = restart::HasLauncher(volume) ? Way::kLauncher : Way::kVolumeFiles;
  for (const inputs::Format& format : inputs::Formats()) {
    intake.kind = format.type.kind;
    intake.name = Trim(volume["csi"]["volumeAttributes"][format.attribute].text());
    if (!intake.name.empty()) intakes.push_back(intake);
  }
  intake.kind = inputs::kFlexVolume.kind;
  intake.name = intake.volume;
  if (volume["flexVolume"]["driver"].text() == "azure/kv") intakes.push_back(intake);
}

// An old version that is delivered as `previous` is there on purpose, so it stands apart from the others.
const api::ObjectVersion* FindSame(const api::Versions& versions, const api::ObjectVersion& object) {
  const auto same = std::ranges::find_if(versions, [&object](const api::ObjectVersion& each) {
    return each.vault == object.vault && each.name == object.name &&
           (each.track == api::Track::kPrevious) == (object.track == api::Track::kPrevious);
  });
  return same == versions.end() ? nullptr : &*same;
}

bool CameAfter(const Intake& intake, const Source& source, const api::PastDelivery& delivery) {
  // Before a first delivery there is nothing to start with, so the same second will do.
  if (delivery.trigger == api::PastDelivery::Trigger::kFirst)
    return std::max(intake.created, intake.started) >= delivery.time;
  if (intake.way == Way::kVariables && intake.started > delivery.time + kStartAllowance) return true;
  if (intake.way == Way::kVariables || intake.way == Way::kSecretFiles) return intake.created > delivery.time;
  const Duration interval = source.spec ? source.spec->refresh_interval : Duration::max();
  const Duration lag =
      restart::TimeToReachNodes(interval, std::max<int64_t>(1, std::ssize(*delivery.versions)));
  return intake.created >= delivery.time + std::chrono::floor<std::chrono::seconds>(lag).count();
}

// The time of a cluster resource's delivery is that of its last namespace.
bool CameBefore(const Intake& intake, const Source& source, const api::PastDelivery& delivery,
                const api::ObjectVersion* came) {
  const bool reads_once = intake.way == Way::kVariables || intake.way == Way::kLauncher;
  const UnixSeconds earliest =
      source.name.ns.empty() && came != nullptr ? std::min(came->created, delivery.time) : delivery.time;
  return reads_once && !intake.ended && intake.started != 0 && intake.started < earliest;
}

}  // namespace

std::vector<Intake> IntakesOf(const Value& pod) {
  const Value& spec = pod["spec"];
  const Value& status = pod["status"];
  const std::string& phase = status["phase"].text();
  if (phase == "Succeeded" || phase == "Failed" || (phase == "Pending" && spec["nodeName"].text().empty()))
    return {};

  std::vector<Intake> intakes;
  for (const auto& [list, statuses] :
       {std::pair{"initContainers", "initContainerStatuses"}, {"containers", "containerStatuses"}}) {
    for (const Value& container : spec[list].children()) {
      const Value& state = Named(status[statuses], container["name"].text())["state"];
      const bool ended = !state["terminated"].IsNull();
      // One that waits, or has crashed, will read afresh.
      if (!state["waiting"].IsNull() || (ended && std::string_view(list) == "containers")) continue;
      const Value& started =
          state.IsNull() ? status["startTime"] : state[ended ? "terminated" : "running"]["startedAt"];
      const Intake model{.kind = "Secret",
                         .created = kube::CreationTime(pod),
                         .started = ParseTimestamp(started.text()).value_or(0),
                         .ended = ended};
      for (const restart::Use& use :
           restart::ReadPodUses(Value::Object({{"containers", Value::Array({container})}}))) {
        Intake& intake = intakes.emplace_back(model);
        intake.name = use.secret;
        intake.key = use.key;
      }
      for (const Value& mount : container["volumeMounts"].children())
        AddVolume(Named(spec["volumes"], mount["name"].text()), model, intakes);
    }
  }
  return intakes;
}

bool MayTake(const Intake& intake, const Source& source, const api::ObjectVersion& object) {
  if (intake.key.empty() || !source.spec) return true;
  if (const auto& templates = source.spec->target.templated;
      templates && std::ranges::any_of(templates->parts, [&intake](const auto& part) {
        return part.gives_keys || part.key == intake.key;
      }))
    return true;
  const auto entry = std::ranges::find(source.spec->entries, intake.key, &api::Entry::key);
  if (entry == source.spec->entries.end() || object.version.empty() ||
      Lower(entry->object_name) == object.name)
    return true;
  return entry != source.spec->entries.begin() && entry[-1].kind == api::Entry::Kind::kPassword &&
         Lower(entry[-1].object_name) == object.name;
}

Verdict Compare(const Intake& intake, const Source& source, const api::ObjectVersion& object) {
  std::string held = object.version;
  bool certain = true;
  const auto verdict = [&] {
    return !certain ? Verdict::kMayBeOlder : held == object.version ? Verdict::kCurrent : Verdict::kOlder;
  };
  for (const api::PastDelivery& delivery : source.history) {
    if (CameAfter(intake, source, delivery)) return verdict();
    if (delivery.trigger == api::PastDelivery::Trigger::kFirst) break;
    // A delivery that only adds the object replaces none of its versions.
    const api::ObjectVersion* went = FindSame(delivery.replaced, object);
    if (delivery.Spared(intake.key) || (went == nullptr && !delivery.truncated)) continue;
    certain &= went != nullptr && CameBefore(intake, source, delivery, FindSame(*delivery.versions, object));
    if (went != nullptr) held = went->version;
  }
  // It started before all that the history tells.
  return verdict() == Verdict::kOlder ? Verdict::kOlder : Verdict::kMayBeOlder;
}

std::string WorkloadOf(const Value& pod) {
  const Value& metadata = pod["metadata"];
  for (const Value& owner : metadata["ownerReferences"].children()) {
    if (!owner["controller"].IsTrue()) continue;
    const std::string& name = owner["name"].text();
    const Value* argo = metadata["labels"].Find("rollouts-pod-template-hash");
    const std::string hash = "-" + (argo != nullptr ? *argo : metadata["labels"]["pod-template-hash"]).text();
    if (owner["kind"].text() == "ReplicaSet" && name.ends_with(hash))
      return (argo != nullptr ? "Rollout/" : "Deployment/") + name.substr(0, name.size() - hash.size());
    return fmt::format("{}/{}", owner["kind"].text(), name);
  }
  return "Pod/" + metadata["name"].text();
}

}  // namespace kvsync::usage
