#include "restart/decision.h"

#include <algorithm>

namespace kvsync::restart {
namespace {

// An opt-in this soon after a Secret's change belongs to the same upgrade.
constexpr UnixSeconds kSameUpgrade = 5;

// Times are whole seconds. Within one, resource versions tell the order: they count etcd's writes.
bool WrittenAfterEdit(const SecretState& secret, const Workload& workload) {
  if (secret.written != workload.edited) return secret.written > workload.edited;
  return Value(secret.resource_version).AsInt() > Value(workload.resource_version).AsInt();
}

// First sight is not a change. But one upgrade can edit a workload and change its Secret before we have read
// either, and then no earlier digest exists. The API server's record of the writes shows that case.
bool ChangedUnseen(const DecisionInput& input, const Use& use, const SecretState& secret) {
  const Workload& workload = input.workload;
  // Only the agent changes its Secrets, so anything earlier is history, whatever became of our annotations.
  if (secret.written < input.agent_started) return false;
  if (secret.written <= secret.created && use.need != Need::kOptional) return false;
  if (WrittenAfterEdit(secret, workload)) return true;
  // An edit that adds a use replaces the pods, but one that only opts in does not.
  return input.held.empty() && secret.written > workload.created &&
         secret.written + kSameUpgrade >= workload.edited;
}

// When kvsync last changed what the pods use; 0 if it has not, or if that is not known.
UnixSeconds LastChange(const Use& use, const SecretState& secret) {
  if (!secret.changes) return 0;
  if (use.key.empty()) return secret.changes->Latest();
  // Pods that require a key wait until it is added.
  return std::max(secret.changes->ReplacedOrRemoved(use.key),
                  use.need == Need::kRequired ? 0 : secret.changes->Added(use.key));
}

// A write need not have changed the data that is in use. The Secret's record of changes tells, if it has one.
bool MayHaveChangedWithEdit(const Workload& workload, const Use& use, const SecretState& secret) {
  // The record goes by our clock, and the edit by the API server's.
  constexpr UnixSeconds kClockSkew = 60;
  return !secret.changes || LastChange(use, secret) + kClockSkew >= workload.edited;
}

// Whether the data changed after the pod template, so that only the pods' ages can tell what they hold.
bool ChangedSinceTemplate(const DecisionInput& input, const Use& use, const SecretState& secret) {
  const Workload& workload = input.workload;
  // A record that cannot be read shows that the workload was being followed.
  if (input.held.empty() && !workload.record.empty()) return false;
  // A new version in the vault may have the old value, which is too little to restart an unedited workload
  // for.
  if (use.secret.starts_with(kMountedPrefix) && !workload.seen_opting_in) return false;
  const UnixSeconds changed = LastChange(use, secret);
  return changed > 0 &&
         WriteTime{changed, Value(secret.resource_version).AsInt().value_or(0)} > workload.template_set;
}

// The digest of what a pod would get now, if there is such data.
const std::string* Present(const Use& use, const SecretState& secret) {
  const auto found = secret.digests.find(use.key);
  return found == secret.digests.end() ? nullptr : &found->second;
}

std::string_view AtFirstSight(const DecisionInput& input, const Use& use, const SecretState& secret,
                              Decision& decision) {
  if (secret.kind == SecretState::Kind::kOurs && Present(use, secret) != nullptr &&
      ChangedUnseen(input, use, secret) && MayHaveChangedWithEdit(input.workload, use, secret)) {
    return kHoldsOlder;
  }
  if (!ChangedSinceTemplate(input, use, secret)) return kUndecided;
  decision.needs_oldest_pod |= !input.oldest_pod;
  return input.oldest_pod && *input.oldest_pod <= LastChange(use, secret) ? kHoldsOlder : kUndecided;
}

// Somebody else's data is never read, so it is the writer's record that tells whether a takeover changed it.
std::string_view AfterForeign(const Workload& workload, const Use& use, const SecretState& secret) {
  const UnixSeconds changed = LastChange(use, secret);
  return changed > 0 && changed >= workload.created ? kHoldsOlder : kUndecided;
}

// Why new pods could not start with data that is there; empty if they could.
std::string ObstacleIn(const Use& use, const SecretState& secret) {
  if (!secret.failure.empty()) {
    return fmt::format("{}, which they mount, fails with {}; see its status", use.secret, secret.failure);
  }
  if (!use.as_env) return "";
  const auto unfit = use.key.empty() ? secret.unfit_for_env.begin() : secret.unfit_for_env.find(use.key);
  if (unfit == secret.unfit_for_env.end()) return "";
  return fmt::format(
      "the key {} of {}{} {}, which an environment variable cannot hold; correct the value, or mount it as a "
      "file",
      unfit->first, use.secret.find('/') != std::string::npos ? "" : "Secret ", use.secret, unfit->second);
}

struct Comparison {
  std::string_view held;
  std::string_view fresh;
  bool missing = false;
};

Comparison Compare(const Use& use, const SecretState& secret, std::string_view held) {
  const bool read = secret.kind == SecretState::Kind::kOurs || !secret.digests.empty();
  const bool needs_match =
      use.only_if_matched || (use.others_need_match && secret.kind != SecretState::Kind::kOurs);
  if (read && (secret.ignored || (needs_match && !secret.matched))) return {kUndecided, kUndecided};
  if (const std::string* digest = Present(use, secret)) return {held == kUndecided ? *digest : held, *digest};

  if (secret.kind == SecretState::Kind::kForeign && !read) {
    if (held == kHoldsNothing || held == kUndecided) held = kHoldsForeign;
  } else if (use.need == Need::kOptional) {
    if (held == kUndecided) held = kHoldsNothing;
    if (read) return {held, kHoldsNothing};
  } else if (use.need == Need::kRequired) {
    return {held, held, held != kUndecided && held != kHoldsNothing};
  }
  // A Secret that has gone keeps its digest, so that its return counts only if the data differs.
  return {held, held};
}

}  // namespace

Decision Decide(const DecisionInput& input) {
  Decision decision;
  for (const Use& use : input.workload.uses) {
    // What was read for another workload's sake does not count for this one.
    static const SecretState kUnread{SecretState::Kind::kForeign};
    const SecretState& found = input.secret(use.secret);
    const SecretState& secret = found.kind == kUnread.kind && !use.any_writer ? kUnread : found;
    const std::string id = use.Id();
    const auto known = input.held.find(id);
    std::string_view held =
        known != input.held.end() ? known->second : AtFirstSight(input, use, secret, decision);
    if (held == kHoldsForeign) held = AfterForeign(input.workload, use, secret);
    const Comparison result = Compare(use, secret, held);
    decision.held.emplace(id, result.held);
    decision.after_rollout.emplace(id, result.fresh);
    if (result.held != result.fresh) decision.changed.insert(use.secret);
    if (result.missing) decision.missing = id;
    if (decision.obstacle.empty()) decision.obstacle = ObstacleIn(use, secret);
    if (result.held != result.fresh) decision.not_before = std::max(decision.not_before, secret.on_nodes);
  }
  return decision;
}

}  // namespace kvsync::restart
