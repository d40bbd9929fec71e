#include "restart/secret_state.h"

#include <algorithm>

#include <array>
#include "api/revision.h"
#include "kube/client.h"

namespace kvsync::restart {
namespace {

// The reason in the Ready condition, unless all is well or only the resource's Secret is affected.
std::string MountFailure(const Value& resource) {
  const Value& ready = api::ConditionOf(resource["status"], "Ready");
  const std::string& reason = ready["reason"].text();
  // While a new version is refused, new volumes get the versions that were delivered for this spec.
  constexpr std::array kRefusals{Reason::kInvalidValue, Reason::kCheckFailed, Reason::kRolledBack,
                                 Reason::kRolloutFailed};
  const bool has_last_good =
      std::ranges::count(kRefusals, reason, ReasonName) > 0 && api::DeliveredVersions(resource);
  const bool only_secret =
      reason == ReasonName(Reason::kTargetConflict) || reason == ReasonName(Reason::kTargetRejected);
  return ready["status"].text() == "True" || has_last_good || only_secret ? "" : reason;
}

}  // namespace

Duration TimeToReachNodes(Duration interval, int64_t changed_objects) {
  return std::min<Duration>(std::chrono::seconds(5) * changed_objects, interval) + std::chrono::seconds(1);
}

SecretState ReadMountedState(const Value& resource, const SecretState& before, TimePoint now) {
  const Value& status = resource["status"];
  SecretState state{SecretState::Kind::kOurs, kube::VersionOf(resource)};
  const std::string& revision = status[status["dataRevision"].IsNull() ? "revision" : "dataRevision"].text();
  if (revision.empty()) return state;

  state.digests[""] = revision;
  state.failure = MountFailure(resource);
  if (const Value* key = status.Find("unfitForEnv"))
    state.unfit_for_env.emplace(key->text(), "has a NUL byte or is over 128 KiB");
  UnixSeconds newest = 0;
  for (const api::ObjectVersion& object : api::VersionsFromValue(status["objects"])) {
    state.versions.push_back(object.version);
    if (!object.pinned) newest = std::max(newest, object.created);
  }
  std::ranges::sort(state.versions);
  // A version that is younger than the resource is a rotation.
  if (newest > kube::CreationTime(resource)) state.changes.emplace().NoteAllReplaced(newest);

  const auto changed = std::ranges::count_if(state.versions, [&before](const std::string& version) {
    return !std::ranges::binary_search(before.versions, version);
  });
  const Duration interval =
      ParseDuration(resource["spec"]["refreshInterval"].text()).value_or(std::chrono::minutes(1));
  state.on_nodes =
      changed == 0 ? before.on_nodes : std::max(before.on_nodes, now + TimeToReachNodes(interval, changed));
  return state;
}

}  // namespace kvsync::restart
