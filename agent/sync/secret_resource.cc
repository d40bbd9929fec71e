#include "sync/secret_resource.h"

#include <algorithm>

#include "api/revision.h"
#include "base/json.h"
#include "sync/history.h"

namespace kvsync::sync {

SecretResource::SecretResource(const DeliveryContext& context, const bool& started, const kube::Type& type,
                               const Value& resource)
    : context_(context),
      started_(started),
      reporter_(context.services, type, resource),
      report_(context.services.loop, [this] { Report(); }) {
  if (!reporter_.subject().name.ns.empty()) return;
  shared_ = std::make_unique<Delivery::Shared>();
  pruner_ =
      std::make_unique<outputs::Pruner>(context.services, reporter_.subject(), [this](const std::string& ns) {
        if (!decoded_ || !context_.namespaces.all().contains(ns) || Selects(ns)) return false;
        // One edit may both narrow the selector and ask to keep the Secrets.
        return decoded_->spec->target.policy == api::Policy::kOwn && !decoded_->spec->target.retain;
      });
}

void SecretResource::Observe(const Value& resource) {
  reporter_.Observe(resource);
  const Requested requested = Requested::Of(resource);
  if (requested == requested_) return;
  if (requested.generation != requested_.generation) {
    const Result<Value> held = delivered_spec_.Observe(resource, reporter_.status());
    const Value& effective = held && !held->IsNull() ? *held : resource;
    outputs::DeclaredTarget target = outputs::DeclaredTarget::Of(effective);
    const bool same_terms =
        decoded_ && decoded_->spec && outputs::DeletionPolicy::IsSame(decoded_->spec->target, target);
    decoded_ = held ? inputs::DecodeSecret(api::Field(effective)) : Failure(held.error());
    // A valid resource that was never edited has let go of nothing, and its writer claims what it wants.
    if (requested.generation > 1 || !decoded_ || pruner_)
      indexed_ = context_.claims.targets.Add(reporter_.subject(), target, context_.namespaces);
    if (!same_terms || new_target_)
      new_target_ = std::make_unique<outputs::DeclaredTarget>(std::move(target));
  }
  requested_ = requested;
  if (started_) Reconcile();
}

bool SecretResource::Selects(const std::string& ns) const {
  if (!decoded_) return false;
  if (!decoded_->namespaces) return ns == reporter_.subject().name.ns;
  const auto labels = context_.namespaces.all().find(ns);
  return labels != context_.namespaces.all().end() && decoded_->namespaces->Matches(labels->second);
}

api::Recipe SecretResource::CurrentRecipe() const {
  return {.spec = decoded_->spec,
          .for_secret = true,
          .templates = decoded_->spec->suspend ? reporter_.status().templates : nullptr,
          .generation = requested_.generation};
}

void SecretResource::Add(const std::string& ns, const pipeline::History& history) {
  const auto [it, added] = deliveries_.try_emplace(
      ns, context_, reporter_.subject(), ns, history, [this] { report_.Fire(); }, shared_.get());
  if (added) it->second.SetRecipe(CurrentRecipe());
}

pipeline::History SecretResource::Recorded() const {
  const Status& status = reporter_.status();
  const bool same_spec =
      status.objects && (status.spec_digest == delivered_spec_.digest() ||
                         status.revision == api::Revision(uid(), requested_.generation, *status.objects));
  // A delivery of nothing is kept too.
  if (!status.objects && !status.revision.empty() && delivered_spec_.suspended())
    return {std::make_shared<const api::Versions>()};
  // A forced refresh that has not succeeded is still owed.
  const bool owed = !status.ready && !status.answers.refresh.empty();
  return {status.objects,
          same_spec && !owed,
          same_spec && !pruner_,
          same_spec && decoded_ ? decoded_->spec : nullptr,
          owed,
          status.ready && status.answers == requested_ && status.next_version_at == 0};
}

void SecretResource::Reconcile() {
  const Status& status = reporter_.status();
  if (!reconciled_ || reconciled_->generation != requested_.generation) {
    ApplyDeletionPolicy();
    std::erase_if(deliveries_, [this](const auto& item) { return !Selects(item.first); });
    for (auto& [ns, delivery] : deliveries_) delivery.SetRecipe(CurrentRecipe());

    const pipeline::History history = Recorded();
    if (pruner_) {
      for (const auto& [ns, labels] : context_.namespaces.all()) {
        if (Selects(ns)) Add(ns, history);
      }
      pruner_->Schedule();
    } else if (decoded_) {
      Add(reporter_.subject().name.ns, history);
    }
  }
  const bool refreshed = requested_.refresh != reconciled_.value_or(status.answers).refresh;
  if (refreshed) {
    for (auto& [ns, delivery] : deliveries_) delivery.Refresh();
  }
  if (decoded_) rollbacks_.SetSpec(decoded_->spec);
  rollbacks_.Reconcile(requested_, refreshed && !requested_.refresh.empty(), decoded_.has_value());
  reconciled_ = requested_;
  report_.Fire();
}

void SecretResource::OnNamespaceChange(const std::string& ns) {
  if (Selects(ns)) {
    // A namespace that joins gets the versions that the others have if there is no polling, or if the latest
    // are refused.
    if (!deliveries_.contains(ns)) {
      pipeline::History history = Recorded();
      history.of_this_spec = false;
      Add(ns, history);
      rollbacks_.Apply();
    }
    deliveries_.at(ns).Wake();
  } else if (deliveries_.erase(ns) > 0) {
    pruner_->Schedule();
    report_.Fire();
  }
}

void SecretResource::ApplyDeletionPolicy() {
  // A new resource has no Secret of an earlier spec, and one that is ready has been dealt with.
  const Status& status = reporter_.status();
  const bool settled =
      requested_.generation == 1 || (status.ready && status.answers.generation == requested_.generation);
  const std::unique_ptr<outputs::DeclaredTarget> target = std::move(new_target_);
  if (!target || (!reconciled_ && settled)) return;
  const bool in_flight =
      (deletion_policy_ && deletion_policy_->writing()) ||
      std::ranges::any_of(deliveries_, [](const auto& item) { return item.second.request_in_flight(); });
  deletion_policy_ =
      std::make_unique<outputs::DeletionPolicy>(context_.services, reporter_.subject(), context_.namespaces,
                                                *target, in_flight, [this] { report_.Fire(); });
}

bool SecretResource::CheckDeletionPolicy() {
  if (deletion_policy_ && Succeeded(deletion_policy_->outcome())) deletion_policy_.reset();
  if (!deletion_policy_) return true;
  if (const Outcome& failure = deletion_policy_->outcome()) {
    // The generation stays unanswered, since that is what tells a user that the resource is safe to delete.
    Status status = reporter_.status();
    status.SetOutcome(*failure, "");
    reporter_.Report(std::move(status));
  }
  return false;
}

Outcome SecretResource::SumOutcomes() const {
  Result<> outcome = decoded_ ? Result<>() : Failure(decoded_.error());
  size_t failed = 0;
  for (const auto& [ns, delivery] : deliveries_) {
    if (!delivery.outcome()) return std::nullopt;
    if (*delivery.outcome() || failed++ > 0) continue;
    outcome = pruner_ ? Failure(delivery.outcome()->error().Within("namespace " + ns).With("namespace", ns))
                      : *delivery.outcome();
  }
  return failed > 1 ? Failure(outcome.error().Adding(fmt::format(" ({} namespaces fail in all)", failed)))
                    : outcome;
}

void SecretResource::Report() {
  if (!CheckDeletionPolicy()) return;
  const Outcome outcome = SumOutcomes();
  if (!outcome || rollbacks_.Review(*outcome)) return;
  const size_t ready =
      std::ranges::count_if(deliveries_, [](const auto& item) { return Succeeded(item.second.outcome()); });

  const Status& before = reporter_.status();
  Status status = before;
  status.answers = requested_;
  if (decoded_)
    status.secret_name =
        decoded_->spec->target.policy != api::Policy::kNone ? decoded_->spec->target.Id() : "";
  if (pruner_) status.ready_namespaces = ready;
  RecordTemplates(status);
  RecordVersions(status);
  if (!pruner_ && !deliveries_.empty() && deliveries_.begin()->second.delivered().of_this_spec)
    status.data_revision =
        data_revision_.Next(before, status.revision, deliveries_.begin()->second.delivered_data());
  RecordDates(status);
  RecordSuspension(status);
  std::optional<api::PastDelivery> delivery =
      DescribeDelivery(before, status, deliveries_, context_.services.loop.WallNow());
  const Result<> concluded = rollbacks_.Conclude(std::move(delivery), status, *outcome);
  status.SetOutcome(concluded, SuccessMessage(status, ready));
  reporter_.Report(std::move(status));
  rollbacks_.Apply();
  WarnOfExpiries();
}

std::string SecretResource::SuccessMessage(const Status& status, size_t ready) const {
  const bool nothing = ready > 0 && (!status.objects || status.objects->empty());
  std::string message =
      delivered_spec_.suspended() ? "suspended, so the delivered versions stay"
      : nothing                   ? "nothing in the vault matches the spec"
      : !status.secret_name.empty()
          ? fmt::format("the {} matches the vault", kube::DataObject({.name = status.secret_name}).type.kind)
          : "all objects were read";
  if (pruner_) message += fmt::format(" in {} namespaces", ready);
  if (const auto& canary = status.rotation().canary;
      delivered_spec_.suspended() && canary && !canary->trial.failure.empty())
    message += fmt::format("; resuming rolls back, as {}", canary->trial.failure);
  if (status.next_version_at != 0)
    message += "; a newer version waits until " + FormatTimestamp(status.next_version_at);
  return message;
}

void SecretResource::RecordDates(Status& status) const {
  // Until this process has had the data, the last one's word stands.
  if (std::ranges::none_of(deliveries_, [](const auto& item) { return item.second.delivered_data() != 0; }))
    return;
  const auto bring_forward = [](UnixSeconds& earliest, UnixSeconds time) {
    if (time != 0 && (earliest == 0 || time < earliest)) earliest = time;
  };
  status.expires_at = status.next_version_at = 0;
  for (const auto& [ns, delivery] : deliveries_) {
    for (const Delivery::Expiry& expiry : delivery.expiries()) bring_forward(status.expires_at, expiry.time);
    bring_forward(status.next_version_at, delivery.newer_at());
  }
  if (!pruner_) status.unfit_for_env = deliveries_.begin()->second.unfit_for_env();
}

void SecretResource::RecordSuspension(Status& status) const {
  RotationStatus state = status.rotation();
  state.delivered_spec = delivered_spec_.ToStore();
  if (const bool suspended = delivered_spec_.suspended(); suspended != (state.suspended_since != 0)) {
    state.suspended_since = suspended ? context_.services.loop.WallNow() : 0;
    context_.services.events.Normal(
        reporter_.subject(), suspended ? "Suspended" : "Resumed",
        suspended ? "the delivered versions stay" : "it follows the vault and its spec again");
  }
  status.SetRotation(std::move(state));
}

void SecretResource::RecordTemplates(Status& status) const {
  if (pruner_ || deliveries_.empty() || deliveries_.begin()->second.delivered_data() == 0) return;
  const auto texts =
      api::TemplatesFromValue(api::TemplatesToValue(deliveries_.begin()->second.delivered_templates().get()));
  // The pointer changes only when the templates do.
  if (!texts || !status.templates || *texts != *status.templates) status.templates = texts;
}

// The record moves only with a delivery of the current spec, so a failure leaves the last good one.
void SecretResource::RecordVersions(Status& status) {
  std::shared_ptr<const api::Versions> versions;
  for (const auto& [ns, delivery] : deliveries_) {
    const pipeline::History& delivered = delivery.delivered();
    if (!delivered.of_this_spec) continue;
    if (!versions || *versions == *delivered.versions) {
      versions = delivered.versions;
      continue;
    }
    api::Versions both = *versions;
    both.insert(both.end(), delivered.versions->begin(), delivered.versions->end());
    versions = std::make_shared<api::Versions>(api::Normalized(std::move(both)));
  }
  if (!versions) return;
  delivered_spec_.MarkDelivered();
  status.spec_digest = versions->size() < Status::kMaxObjects ? delivered_spec_.digest() : "";
  const std::string templates = status.templates ? ToJson(api::TemplatesToValue(status.templates.get())) : "";
  status.revision = api::Revision(uid() + templates, requested_.generation, *versions);
  status.objects =
      versions->size() <= Status::kMaxObjects
          ? versions
          : std::make_shared<api::Versions>(versions->begin(), versions->begin() + Status::kMaxObjects);
}

void SecretResource::ReportGauges(const metrics::Report& report) const {
  reporter_.ReportGauges(report, OldestSuccess(deliveries_));
  ReportExpiries(reporter_, deliveries_, report);
}

void SecretResource::VisitIfRotated(const RotationVisitor& visit) const {
  const Status& status = reporter_.status();
  if (status.history.empty() || (!status.history.has_older() && status.history.newest().replaced.empty()))
    return;
  for (const auto& [ns, delivery] : deliveries_) visit(ns, reporter_.subject(), decoded_->spec, status);
}

}  // namespace kvsync::sync
