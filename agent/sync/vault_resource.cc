#include "sync/vault_resource.h"

#include <algorithm>

#include "base/log.h"
#include "inputs/external_secrets/served.h"
#include "inputs/kvsync/decode.h"

namespace kvsync::sync {
namespace {

bool IsReadFailure(std::string_view reason) {
  return std::ranges::any_of(fetch::Health::kCauses,
                             [reason](Reason cause) { return ReasonName(cause) == reason; });
}

}  // namespace

VaultResource::VaultResource(const Shared& shared, const kube::Type& type, const Value& resource)
    : shared_(shared),
      reporter_(std::in_place, shared.services, type, resource),
      owned_(shared.services.scope.Owns(resource)) {}

void VaultResource::Observe(const Value& resource) {
  if (shared_.services.scope.Owns(resource) != owned_) {
    owned_ = !owned_;
    // What this shard last wrote, or still meant to, is out of date.
    const kube::Type type = reporter_->subject().type;
    reporter_.emplace(shared_.services, type, resource);
    events_.reset();
    requested_ = {};
    blames_reads_ = true;
  }
  if (kube::IsExternal(reporter_->subject().type)) labels_ = resource["metadata"]["labels"].AsMap();
  reporter_->Observe(resource);
  const Requested requested = Requested::Of(resource);
  if (requested == requested_) return;
  const bool new_spec = requested.generation != requested_.generation;
  requested_ = requested;
  if (session_) session_->Retry();
  if (events_) events_->Retry();
  new_spec ? SetSpec(resource) : Report();
}

void VaultResource::SetSpec(const Value& resource) {
  loader_.reset();
  resolved_.reset();
  queue_.reset();
  tenants_.clear();
  per_namespace_.reset();
  foreign_ = kube::IsExternal(reporter_->subject().type) &&
             !inputs::IsServedStore(resource, shared_.controller_class);
  if (foreign_) reporter_->Withdraw();
  ignores_expiry_ = inputs::IgnoresExpiry(resource);
  Result<api::VaultSpec> spec =
      foreign_ ? InvalidSpec("it is left to another controller") : inputs::DecodeVault(api::Field(resource));
  if (spec) {
    // Those whom the rules admit may learn why the vault is not admitted itself.
    allow_ = spec->allow;
    queue_ = spec->queue;
    read_only_ = !identity::AdmitsWrites(*spec, reporter_->subject().name.ns, shared_.policy);
    spec = identity::Admit(std::move(*spec), reporter_->subject().name.ns, shared_.policy);
  }
  if (!spec) return Publish(Failure(spec.error()));
  if (spec->auth.IsPerNamespace()) {
    per_namespace_ = std::make_unique<const api::VaultSpec>(std::move(*spec));
    return Publish(InvalidSpec("it has no identity of its own"));
  }
  loader_.emplace(shared_.services, shared_.accounts, std::move(*spec), shared_.policy,
                  [this](SourceResult source) { Publish(std::move(source)); });
}

const std::optional<plan::Vault>& VaultResource::ResolvedFor(const std::string& ns) {
  if (!per_namespace_) return resolved_;
  Tenant& tenant = tenants_[ns];
  if (!tenant.loader) {
    tenant.loader.emplace(shared_.services, shared_.accounts, identity::ForNamespace(*per_namespace_, ns),
                          shared_.policy, [this, &tenant, ns](SourceResult source) {
                            tenant.resolved = plan::Vault{std::move(source), allow_, read_only_};
                            Announce(ns);
                          });
  }
  return tenant.resolved;
}

void VaultResource::Announce(const std::string& ns) const {
  shared_.on_change(reporter_->subject().type, reporter_->subject().name, ns);
}

void VaultResource::Publish(SourceResult source) {
  const bool same = resolved_ && resolved_->source.has_value() == source.has_value() &&
                    (source ? **source == **resolved_->source : source.error() == resolved_->source.error());
  if (!same) {
    session_listener_.Cancel();
    session_ = source ? shared_.sessions.Open(**source) : nullptr;
    if (session_) session_listener_ = session_->OnOutcome([this] { Report(); });
    reads_listener_.Cancel();
    reads_ = source ? shared_.cache.HealthOf(*source) : nullptr;
    if (reads_) reads_listener_ = reads_->OnOutcome([this] { Report(); });
    resolved_ = plan::Vault{std::move(source), allow_, read_only_};
    Listen();
    Announce();
  }
  Report();
}

void VaultResource::Listen() {
  if (!owned_ || !queue_ || !resolved_->source) return events_.reset();
  Status last = reporter_->status();
  const bool was_silent = last.answers == requested_ && last.facts["eventQueue"] == "silent";
  events_ = shared_.queues.Subscribe(
      *queue_, *resolved_->source, reporter_->subject().name.ns, [this] { Report(); }, was_silent);
}

void VaultResource::Report() {
  if (!owned_ || foreign_ || !resolved_ || (session_ && !session_->outcome())) return;
  Status status{.answers = requested_};
  if (per_namespace_) {
    status.SetOutcome({}, "each namespace signs in for itself");
    return Conclude(std::move(status));
  }
  // For the operator, a store that is not ready stops all who use it. So it answers for its credential alone.
  if (session_ && kube::IsExternal(reporter_->subject().type)) {
    status.SetOutcome(*session_->outcome(), "");
    return Conclude(std::move(status));
  }
  const bool has_token = session_ && *session_->outcome();
  if (has_token && !reads_->outcome() && blames_reads_) {
    // Until the first reads have ended, a failure stands, so that a restart writes nothing.
    const Status& last = reporter_->status();
    if (!last.ready && last.answers == requested_ && IsReadFailure(last.reason)) return;
  }
  blames_reads_ = has_token;
  if (session_) {
    const Result<> outcome = has_token ? reads_->outcome().value_or(Result<>()) : *session_->outcome();
    const api::Identity& identity = (*resolved_->source)->identity;
    status.SetOutcome(outcome, "signed in as " + identity.description);
    if (outcome) status.facts["identity"] = identity.description;
    if (outcome && !identity.public_client_id.empty()) status.facts["client"] = identity.public_client_id;
    if (outcome && events_) ReportQueue(status);
  } else {
    status.SetOutcome(Failure(resolved_->source.error()), "");
  }
  Conclude(std::move(status));
}

void VaultResource::Conclude(Status status) {
  if (status.ready && kube::IsExternal(reporter_->subject().type)) {
    status.reason = "Valid";
    status.message = "store validated";
  }
  if (status.ready || reporter_->status().ready) last_success_ = shared_.services.loop.Now();
  reporter_->Report(std::move(status));
}

void VaultResource::ReportQueue(Status& status) const {
  Status last = reporter_->status();
  const std::string before = last.facts["eventQueue"];
  const Outcome outcome = events_->outcome();
  if (!outcome) {
    // Ready does not wait for the queue. Until that answers, what was last said stands, so that a restart
    // writes nothing.
    if (!before.empty() && last.answers.generation == requested_.generation &&
        last.facts["identity"] == status.facts["identity"]) {
      status.message = last.message;
      status.facts["eventQueue"] = before;
    }
    return;
  }

  const kube::Subject& subject = reporter_->subject();
  const std::string detail =
      *outcome ? "listening to " + queue_->url
               : fmt::format("{}: {}", ReasonName(outcome->error().reason), outcome->error().message());
  status.message += (*outcome ? "; " : "; polling only, since the event queue fails: ") + detail;
  status.facts["eventQueue"] = *outcome ? "listening" : events_->silent() ? "silent" : "failing";
  if (*outcome ? before.empty() || before == "listening" : status.message == last.message) return;

  Log(*outcome ? LogLevel::kInfo : LogLevel::kWarning,
      *outcome ? "event queue recovered" : "event queue fails", {{"detail", detail}}, reporter_->labels());
  *outcome ? shared_.services.events.Normal(subject, "EventQueueRecovered", detail)
           : shared_.services.events.Publish(subject, true, "EventQueueFailed", detail,
                                             kube::FailureAnnotations(outcome->error()));
}

void VaultResource::ReportGauges(const metrics::Report& report) const {
  if (!owned_ || foreign_) return;
  reporter_->ReportGauges(report, reporter_->status().ready ? shared_.services.loop.Now() : last_success_);
  if (queue_) report(metrics::Gauge::kEventQueueUp, reporter_->labels(), events_ && events_->up() ? 1 : 0);
}

}  // namespace kvsync::sync
