#include "outputs/secret/secret_writer.h"

#include "base/backoff.h"
#include "base/log.h"
#include "kube/config_map.h"
#include "kube/kinds.h"
#include "outputs/secret/refusal.h"
#include "render/template/unicode.h"

namespace kvsync::outputs {
namespace {

using namespace std::chrono_literals;
using Action = Verdict::Action;

constexpr uint8_t kMaxWritesInRound = 6;
constexpr Duration kTruce = 5min;

std::string LastManager(const Value& live, const std::string& ours) {
  const Value* last = nullptr;
  for (const Value& entry : live["metadata"]["managedFields"].children()) {
    if (entry["manager"].text() == ours) continue;
    if (last == nullptr || entry["time"].text() >= (*last)["time"].text()) last = &entry;
  }
  return last == nullptr ? "something else" : (*last)["manager"].text();
}

}  // namespace

SecretWriter::SecretWriter(const Services& services, Claims& claims, const kube::Subject& owner,
                           const kube::Name& secret, api::Policy policy, bool expect_existing, Task on_change)
    : services_(services),
      claims_(claims),
      claim_(claims.writers.emplace(secret, this)),
      owner_(owner),
      policy_(policy),
      on_change_(std::move(on_change)),
      expect_existing_(expect_existing || policy == api::Policy::kMerge),
      tracking_(services.secrets.Track(secret, [this](const std::string& version) {
        if (busy_ && (request_ || version == judged_version_)) {
          announced_version_ = version;
        } else if (version != judged_version_) {
          expect_existing_ = !version.empty();
          Start(Urgency::kRepair);
        }
      })) {}

SecretWriter::~SecretWriter() {
  RecheckPeers();
  claims_.writers.erase(claim_);
}

void SecretWriter::RecheckPeers() {
  for (auto [it, end] = claims_.writers.equal_range(secret()); it != end; ++it) {
    if (it->second != this) it->second->Start();
  }
}

void SecretWriter::Desire(std::shared_ptr<const Desired> desired, Urgency urgency) {
  desired_ = std::move(desired);
  sought_.reset();
  delivered_ = false;
  desires_spec_ = true;
  Recheck(urgency);
}

void SecretWriter::DesireAsFound(Sought sought) {
  sought_ = std::make_unique<Sought>(std::move(sought));
  Start();
}

void SecretWriter::OnSpec(const api::Target& target, bool delivered) {
  sought_.reset();
  spec_delivered_ = delivered;
  desires_spec_ = false;
  if (!desired_ || desired_->target().retain == target.retain) return;
  auto spec = std::make_shared<api::SecretSpec>(*desired_->spec);
  spec->target.retain = target.retain;
  auto desired = std::make_shared<Desired>(*desired_);
  desired->spec = std::move(spec);
  desired_ = std::move(desired);
  if (busy_) Start();
}

void SecretWriter::SetHolders(std::shared_ptr<const Holders> holders) {
  if (holders == holders_) return;
  holders_ = std::move(holders);
  new_holders_ = true;
  Start();
}

void SecretWriter::Recheck(Urgency urgency) {
  repairs_ = 0;
  outcome_.reset();
  Start(urgency);
}

void SecretWriter::Start(Urgency urgency) {
  // A round that has sent nothing yet may take a better place.
  if (busy_ && (request_ || urgency <= urgency_)) {
    superseded_ = std::max(urgency, superseded_.value_or(urgency));
    return;
  }
  turn_.Cancel();
  busy_ = desired_ || sought_;
  if (!busy_) return;
  urgency_ = urgency;
  writes_in_round_ = 0;
  Task start = [this] {
    superseded_.reset();
    announced_version_.reset();
    expect_existing_ ? Read() : Act(Value());
  };
  turn_ = owner_.name.ns.empty()
              ? services_.writes.EnterForCopy(owner_.uid, secret().ns, urgency, std::move(start))
              : services_.writes.EnterFor(secret().ns, urgency, std::move(start));
}

void SecretWriter::Read() {
  const kube::Request get = kube::Request::Get(kube::DataObject(secret()).Path());
  request_ = services_.client.Call(get, [this](const Result<kube::Reply>& reply) {
    if (kube::IsOk(reply)) return Act(kube::AsSecret(reply->body));
    kube::StatusOf(reply) == 404 ? Act(Value()) : Reject("read", reply);
  });
}

void SecretWriter::Act(const Value& live) {
  if (sought_) {
    desired_ = Recover(*std::exchange(sought_, nullptr), owner_, live);
    on_change_();
  }
  if (!desired_) return Finish({});
  judged_version_ = live["metadata"]["resourceVersion"].text();
  expect_existing_ = true;

  if (!live.IsNull() && desired_->owns())
    held_ = live["metadata"]["annotations"][kOwnerAnnotation].text() == OwnerName(owner_);
  Case given{owner_, *desired_, live, {}, owned_uid_, held_};
  for (auto [it, end] = claims_.writers.equal_range(secret()); it != end; ++it) {
    if (it->second != this)
      given.peers.push_back(
          {&it->second->owner_, it->second->policy_, it->second->held_, it->second->desired_.get()});
  }
  // A desire that is older than the spec is kept only for repairs of what it has delivered.
  given.spec_delivered = spec_delivered_ || delivered_;
  given.now = services_.loop.WallNow();
  if (holders_) given.holders = *holders_;
  given.changed_at = delivered_ ? 0 : given.now;
  owner_listeners_.clear();
  given.interest = [this](const std::string& other) {
    owner_listeners_.push_back(claims_.targets.OnChange(other, secret(), [this] { Start(); }));
    return claims_.targets.InterestOf(other, secret());
  };
  Result<Verdict> verdict = Judge(given);
  if (!verdict) return Finish(Failure(verdict.error()));
  if (const bool absent =
          verdict->action == Action::kDelete || (verdict->action == Action::kNone && live.IsNull());
      std::exchange(absent_, absent) != absent)
    on_change_();
  if (verdict->action == Action::kNone) {
    if (desired_->owns()) owned_uid_ = live["metadata"]["uid"].text();
    return Finish({});
  }
  if (delivered_ && !new_holders_ && writes_in_round_ == 0) {
    if (Result<> allowed = CountRepair(live); !allowed) {
      return Finish(std::move(allowed), repairs_since_ + kTruce - services_.loop.Now());
    }
  }
  if (++writes_in_round_ > kMaxWritesInRound) {
    return Finish(Fail(Reason::kTargetConflict, Next::kRetry,
                       "{} changes under each attempt to write it; stop the other writer", Title()),
                  Backoff(++failures_, 1s, 1min));
  }

  const Action action = verdict->action;
  request_ = services_.client.Call(RequestFor(std::move(*verdict)), [this, action, desired = desired_,
                                                                     live](const Result<kube::Reply>& reply) {
    if (kube::IsOk(reply)) {
      if (!replaced_) replaced_ = std::make_unique<gate::Replaced>();
      NoteWrite(*replaced_, owner_, *desired, live,
                action == Action::kDelete ? Value() : kube::AsSecret(reply->body));
      on_change_();
    }
    OnWritten(action, reply);
  });
}

kube::Request SecretWriter::RequestFor(Verdict verdict) const {
  const kube::DataObject object(secret());
  if (verdict.action == Action::kDelete) return kube::Request::Delete(object.Path(), judged_version_);
  const bool patch = verdict.action == Action::kMergePatch;
  if (object.is_config_map()) verdict.body = kube::AsConfigMap(verdict.body, patch, render::tmpl::IsUtf8);
  return (patch ? kube::Request::MergePatch : kube::Request::Apply)(object.Path(), FieldManager(owner_),
                                                                    std::move(verdict.body));
}

Result<> SecretWriter::CountRepair(const Value& live) {
  // A missing Secret stops pods from starting, so it is always made again.
  if (live.IsNull()) return {};
  const TimePoint now = services_.loop.Now();
  if (repairs_ == 0 || now - repairs_since_ >= (repairs_ > kMaxRepairs ? kTruce : 1min)) {
    repairs_ = 0;
    repairs_since_ = now;
  }
  if (repairs_ <= kMaxRepairs) ++repairs_;
  if (repairs_ <= kMaxRepairs) return {};
  return Fail(Reason::kTargetConflict, Next::kWait,
              "{} keeps being changed by {}, so repairs pause for a few minutes. Stop that writer{}", Title(),
              LastManager(live, FieldManager(owner_)),
              kube::IsClass(owner_) || kube::IsExternal(owner_.type)
                  ? ""
                  : ", or share the Secret with target.policy Merge and separate keys");
}

void SecretWriter::OnWritten(Action action, const Result<kube::Reply>& reply) {
  const int status = kube::StatusOf(reply);
  if (status == 409 || (status == 404 && action != Action::kApply)) return Read();
  if (!kube::IsOk(reply)) return Reject("write", reply);
  if (action != Action::kApply) return Act(action == Action::kDelete ? Value() : kube::AsSecret(reply->body));

  Log(LogLevel::kInfo, delivered_ && !new_holders_ ? "Secret repaired" : "Secret written",
      {{"namespace", secret().ns}, {"name", secret().name}, {"owner", OwnerName(owner_)}});
  // Not judged again: if a webhook has changed the result, writing again would not help.
  judged_version_ = reply->body["metadata"]["resourceVersion"].text();
  if (policy_ == api::Policy::kOwn) owned_uid_ = reply->body["metadata"]["uid"].text();
  Finish({});
}

void SecretWriter::Reject(std::string_view doing, const Result<kube::Reply>& reply) {
  if (std::exchange(sought_, nullptr)) on_change_();
  const bool refused = kube::IsRefusal(reply);
  Finish(Failure(RefusalOf(reply, refused ? Next::kWait : Next::kRetry)
                     .Within(fmt::format("cannot {} {} in namespace {}", doing, Title(), secret().ns))),
         Backoff(++failures_, 1s, refused ? 1min : 10s));
}

void SecretWriter::Finish(Result<> outcome, std::optional<Duration> retry) {
  request_.Cancel();
  turn_.Cancel();
  busy_ = false;
  if (superseded_ || !desired_) return Start(superseded_.value_or(urgency_));

  if (const kube::DataObject object(secret()); !outcome) {
    const Error error = outcome.error().With("target", object.name.name);
    outcome = Failure(object.is_config_map() ? error.With("targetKind", object.type.kind) : error);
  }
  if (!retry) failures_ = 0;
  new_holders_ = false;
  delivered_ |= outcome.has_value();
  held_ |= outcome.has_value();
  spec_delivered_ |= outcome.has_value() && desires_spec_;
  if (!EndedAlike(outcome_, outcome)) {
    outcome_ = std::move(outcome);
    on_change_();
  }
  if (announced_version_ && announced_version_ != judged_version_) return Start(Urgency::kRepair);
  if (retry) turn_ = services_.loop.After(*retry, [this] { Start(); });
}

}  // namespace kvsync::outputs
