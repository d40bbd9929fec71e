#include "sync/rollbacks.h"

#include <algorithm>
#include <set>

#include "sync/history.h"

namespace kvsync::sync {
namespace {

using Why = api::PastDelivery::Trigger;

api::Versions CurrentVersions(const Status& status) {
  return status.objects ? api::Newest(*status.objects) : api::Versions();
}

// Whether the failure is in the restored versions themselves, so that waiting would not help.
bool DefeatsRollback(const Error& error) {
  constexpr std::array kReasons{Reason::kObjectDisabled, Reason::kObjectNotFound, Reason::kInvalidValue,
                                Reason::kCheckFailed};
  return std::ranges::count(kReasons, error.reason) > 0;
}

// What remains of a rollback whose last step has failed: the earlier steps, if there were any.
std::optional<RotationStatus::Rollback> WithoutPendingStep(RotationStatus::Rollback rollback,
                                                           const api::Versions& current) {
  api::Undo& undo = rollback.undo;
  std::erase_if(undo.rejected,
                [&current](const api::ObjectVersion& each) { return api::HasAnyOf(current, {each}); });
  std::erase_if(undo.restored, [&undo](const api::ObjectVersion& each) {
    return api::FindRole(undo.rejected, each) == nullptr;
  });
  for (api::ObjectVersion& each : undo.restored) {
    if (const api::ObjectVersion* delivered = api::FindRole(current, each)) each = *delivered;
  }
  rollback.pending = false;
  return undo.rejected.empty() ? std::nullopt : std::optional(std::move(rollback));
}

void NoteWhatCameTogether(const api::PastDeliveries& history, RotationStatus::Rollback& rollback) {
  for (const api::PastDelivery& delivery : history) {
    std::vector<std::string> ids;
    for (const api::ObjectVersion& came : *delivery.versions) {
      if (api::HasAnyOf(rollback.undo.rejected, {came})) ids.push_back(came.version);
    }
    if (ids.size() > 1 && delivery.trigger != Why::kRollback &&
        std::ranges::count(rollback.together, ids) == 0)
      rollback.together.push_back(std::move(ids));
  }
}

// Ends the rollback of these versions' objects, and of those that came with them. Any other stays, since a
// routine rotation of one object must not bring back another's bad version.
void Release(const api::Versions& outlived, RotationStatus::Rollback& rollback) {
  api::Undo& undo = rollback.undo;
  std::set<std::string> ids;
  for (const api::ObjectVersion& each : undo.rejected) {
    if (api::FindRole(outlived, each) != nullptr) ids.insert(each.version);
  }
  const auto came_with_one = [&ids](const std::vector<std::string>& group) {
    return std::ranges::any_of(group, [&ids](const std::string& id) { return ids.contains(id); });
  };
  std::set<std::string> freed = ids;
  for (const std::vector<std::string>& group : rollback.together) {
    if (came_with_one(group)) freed.insert(group.begin(), group.end());
  }
  std::erase_if(rollback.together, came_with_one);

  // An object that was also rejected in another delivery stays back for that one.
  std::erase_if(undo.rejected,
                [&freed](const api::ObjectVersion& each) { return freed.contains(each.version); });
  std::erase_if(undo.restored, [&undo](const api::ObjectVersion& each) {
    return api::FindRole(undo.rejected, each) == nullptr;
  });
}

}  // namespace

void Rollbacks::SetSpec(std::shared_ptr<const api::SecretSpec> spec) {
  spec_ = std::move(spec);
  if (context_.canaries == nullptr || !spec_->rotation || !spec_->rotation->roll_back) {
    coordinator_.reset();
    reporter_.OnStored(nullptr);
  } else if (!coordinator_) {
    canary::Coordinator::Owner& owner = *this;
    coordinator_ = std::make_unique<canary::Coordinator>(context_.services.loop, *context_.canaries, owner);
    reporter_.OnStored([this] { coordinator_->Wake(); });
  }
}

void Rollbacks::Reconcile(const Requested& requested, bool refreshed, bool valid) {
  const Status& status = reporter_.status();
  RotationStatus state = status.rotation();
  if (valid && !coordinator_) state.canary.reset();
  if (valid && state.rollback && !delivered_.suspended() &&
      (refreshed || state.rollback->spec_digest != delivered_.digest()))
    state.rollback.reset();
  if (requested.rollback == status.answers.rollback || requested.rollback.empty() || status.history.empty())
    return Commit(std::move(state));

  Begin(valid ? api::UndoLast(status.history.Unpack(), CurrentVersions(status))
              : InvalidValue("the spec is invalid; correct it first"),
        "", state);
  // With the refresh answered, a new leader does not take it for one that came after the rollback.
  Commit(std::move(state), Requested{status.answers.generation, requested.refresh, requested.rollback});
}

void Rollbacks::Begin(const Result<api::Undo>& undo, const std::string& canary_failure,
                      RotationStatus& state) const {
  state.rollback_error = undo ? "" : undo.error().message();
  if (undo) {
    RotationStatus::Rollback& rollback = state.rollback ? *state.rollback : state.rollback.emplace();
    rollback.undo = api::Combined(*undo, rollback.undo);
    rollback.spec_digest = delivered_.digest();
    rollback.automatic = !canary_failure.empty();
    rollback.why = rollback.automatic ? canary_failure : "a rollback was requested";
    rollback.pending = true;
    NoteWhatCameTogether(reporter_.status().history.Unpack(), rollback);
  } else {
    context_.services.events.Warning(reporter_.subject(), "RollbackFailed", state.rollback_error);
  }
}

Result<api::Undo> Rollbacks::UndoForCanary(const RotationStatus::Canary& canary) const {
  const Status& status = reporter_.status();
  const api::Versions current = CurrentVersions(status);
  if (!api::HasAnyOf(current, canary.undo.rejected))
    return InvalidValue("no version has changed, so none is rolled back");
  const api::PastDeliveries history = status.history.Unpack();
  const auto gets_first_rollback = [&](const api::ObjectVersion& version) {
    return api::HasAnyOf(current, {version}) &&
           std::ranges::none_of(history, [&](const api::PastDelivery& past) {
             return past.trigger == Why::kRollback && api::HasAnyOf(past.replaced, {version});
           });
  };
  if (std::ranges::any_of(canary.undo.rejected, gets_first_rollback)) return canary.undo;
  return InvalidValue("these versions have been rolled back once already, so they stay");
}

void Rollbacks::Commit(RotationStatus state, const std::optional<Requested>& answers) {
  const bool failed = coordinator_ && state.canary && !state.canary->trial.failure.empty();
  if (failed && !delivered_.suspended() && state.rollback_error.empty() &&
      !(state.rollback && state.rollback->pending))
    Begin(UndoForCanary(*state.canary), state.canary->trial.failure, state);
  if (answers || state != reporter_.status().rotation()) {
    Status status = reporter_.status();
    status.SetRotation(std::move(state));
    if (answers) status.answers = *answers;
    reporter_.Report(std::move(status));
    report_.Fire();
  }
  Apply();
}

void Rollbacks::Apply() {
  const Status& status = reporter_.status();
  const RotationStatus& state = status.rotation();
  const auto undo =
      state.rollback ? std::shared_ptr<const api::Undo>(status.rare, &state.rollback->undo) : nullptr;
  for (auto& [ns, delivery] : deliveries_) delivery.SetRollback(undo);
  if (!coordinator_) return;

  // An invalid spec has no deliveries, and must not let the waiting workloads go.
  std::set<kube::Name> data;
  for (const auto& [ns, delivery] : deliveries_) {
    if (spec_->target.policy != api::Policy::kNone) data.insert({ns, spec_->target.Id()});
  }
  const kube::Name& name = reporter_.subject().name;
  if (!name.ns.empty()) data.insert({name.ns, fmt::format("{}{}", canary::kMountedPrefix, name.name)});
  if (!deliveries_.empty()) coordinator_->Cover(data);

  const api::PastDeliveries history = status.history.Unpack();
  const auto last =
      std::ranges::find_if(history, [](const api::PastDelivery& each) { return !each.Spared(); });
  coordinator_->Follow(state.canary ? std::optional(state.canary->trial) : std::nullopt,
                       last == history.end() ? 0 : last->time, spec_->rotation->timeout);
}

bool Rollbacks::Review(const Result<>& outcome) {
  RotationStatus state = reporter_.status().rotation();
  if (!state.rollback) return false;
  api::Versions outlived;
  for (const auto& [ns, delivery] : deliveries_)
    outlived.insert(outlived.end(), delivery.outlived().begin(), delivery.outlived().end());
  const auto has_rejected = [&state](const auto& item) {
    const auto& versions = item.second.delivered().versions;
    return versions && api::HasAnyOf(*versions, state.rollback->undo.rejected);
  };
  if (!state.rollback->pending && !outlived.empty()) {
    Release(api::Normalized(std::move(outlived)), *state.rollback);
    if (state.rollback->undo.rejected.empty()) state.rollback.reset();
  } else if (state.rollback->pending && !outcome && DefeatsRollback(outcome.error()) &&
             std::ranges::any_of(deliveries_, has_rejected)) {
    state.rollback = WithoutPendingStep(*state.rollback, CurrentVersions(reporter_.status()));
    Begin(Failure(outcome.error()), "", state);
  } else {
    return false;
  }
  Commit(std::move(state));
  return true;
}

Result<> Rollbacks::Conclude(std::optional<api::PastDelivery> delivery, Status& status,
                             Result<> outcome) const {
  RotationStatus state = status.rotation();
  if (state.rollback && state.rollback->pending &&
      !api::HasAnyOf(CurrentVersions(status), state.rollback->undo.rejected)) {
    state.rollback->pending = false;
    if (delivery) delivery->trigger = Why::kRollback;
  }
  if (delivery) {
    state.rollback_error.clear();
    NoteForCanary(*delivery, status, state);
    status.history = status.history.With(std::move(*delivery));
  }
  status.SetRotation(state);
  if (!outcome) return outcome;

  if (state.canary && !state.canary->trial.failure.empty() && !state.rollback_error.empty() &&
      !delivered_.suspended()) {
    return Fail(Reason::kRolloutFailed, Next::kWait,
                "the other workloads keep their data, as {}. There is no rollback: {}",
                state.canary->trial.failure, state.rollback_error);
  }
  if (!state.rollback || state.rollback->pending) return {};
  return Fail(Reason::kRolledBack, Next::kWait,
              "the versions before are delivered until a newer version, an edit or a forced refresh, as {}",
              state.rollback->why);
}

void Rollbacks::NoteForCanary(const api::PastDelivery& delivery, Status& status,
                              RotationStatus& state) const {
  if (!coordinator_ || delivery.trigger == Why::kFirst) return;
  if (!state.canary) {
    if (delivery.trigger == Why::kRollback || delivery.Spared()) return;
    state.canary = {.data_revision = RevisionOfData(reporter_.status())};
  }
  RotationStatus::Canary& canary = *state.canary;
  canary.undo = api::Combined(canary.undo, api::UndoOf(delivery));
  if (delivery.Spared()) return;
  canary.trial.failure.clear();
  // The edit may have changed the data in ways that no rollback takes back.
  if (delivery.trigger == Why::kEdit) canary.data_revision.clear();

  // Back at the data that passed, nothing is left to try, and workloads that never left it have no cause to
  // roll.
  const api::Versions current = CurrentVersions(status);
  if (canary.data_revision.empty() || canary.undo.restored.empty() ||
      api::Restoring(current, canary.undo.restored) != current)
    return;
  if (!status.ready_namespaces && canary.data_revision != status.revision)
    status.data_revision = canary.data_revision;
  state.canary.reset();
}

bool Rollbacks::IsSettled() const {
  return reporter_.stored() && !report_.pending() &&
         std::ranges::all_of(deliveries_, [](const auto& item) { return item.second.outcome().has_value(); });
}

void Rollbacks::OnTrial(const canary::Trial& trial) {
  RotationStatus state = reporter_.status().rotation();
  if (!state.canary) return;
  kube::Events& events = context_.services.events;
  if (!trial.failure.empty()) {
    state.rollback_error.clear();
    events.Warning(reporter_.subject(), "CanaryFailed", trial.failure);
  } else if (!trial.workload.empty()) {
    events.Normal(reporter_.subject(), "CanaryStarted",
                  fmt::format("{} rolls first, and other workloads wait for it", trial.workload));
  }
  state.canary->trial = trial;
  Commit(std::move(state));
}

void Rollbacks::OnTrialEnd(const std::string& passed) {
  RotationStatus state = reporter_.status().rotation();
  if (!passed.empty())
    context_.services.events.Normal(reporter_.subject(), "CanaryPassed",
                                    fmt::format("{} is available, so other workloads may roll", passed));
  state.canary.reset();
  Commit(std::move(state));
}

}  // namespace kvsync::sync
