#include "restart/reconciler.h"

#include <algorithm>
#include <limits>

#include "api/secret_spec.h"
#include "base/backoff.h"
#include "base/log.h"
#include "base/text.h"
#include "restart/workload.h"

namespace kvsync::restart {
namespace {

using std::chrono::seconds;

// A rollout waits until the workload's Secrets have been quiet, so that related changes share it.
constexpr Duration kQuiet = seconds(5);
constexpr Duration kLongestWaitForQuiet = seconds(30);
constexpr Duration kLongestWaitForNodes = std::chrono::minutes(10);

// How long a rollout may count against the cap. The first is a Deployment's default progress deadline.
constexpr UnixSeconds kLongestRollout = 600;
constexpr UnixSeconds kLongestUnclaimed = 10;

// A tool that keeps removing the record must not be answered each time.
constexpr Duration kRestoreSpacing = std::chrono::hours(1);

constexpr int kConflictsPerTurn = 8;

Value Annotated(std::string_view name, std::string text) {
  return Value::Object({{"annotations", Value::Object({{name, std::move(text)}})}});
}

// "Secret a, b and KeyVaultSecret c".
std::string DescribeChanged(const std::set<std::string>& names) {
  std::vector<std::string> parts;
  for (const std::string_view prefix : {std::string_view(), api::kConfigMapPrefix, kMountedPrefix}) {
    std::vector<std::string> these;
    for (const std::string& name : names) {
      if (name.substr(0, name.find('/') + 1) == prefix) these.push_back(name.substr(prefix.size()));
    }
    if (!these.empty())
      parts.push_back(fmt::format("{} {}", prefix.empty() ? "Secret" : prefix.substr(0, prefix.size() - 1),
                                  Join(these, ", ")));
  }
  return Join(parts, " and ");
}

}  // namespace

void Reconciler::Update(Workload workload) {
  const bool same_uses = workload.uses == workload_.uses;
  workload_ = std::move(workload);
  if (!same_uses) FollowSecrets();
  if (std::optional<DigestRecord> stored =
          ParseRecord(workload_.record, context_.key, workload_.subject.uid)) {
    Accept(std::move(*stored), workload_.record);
  }
  Reconcile();
}

void Reconciler::FollowSecrets() {
  std::map<std::string, bool> names;
  for (const Use& use : workload_.uses) names[use.secret] |= use.any_writer;
  std::vector<Handle> secrets;
  secrets.reserve(names.size());
  for (const auto& [name, any_writer] : names) {
    secrets.push_back(states_.Follow({workload_.subject.name.ns, name}, any_writer, [this] { Reconcile(); }));
  }
  secrets_ = std::move(secrets);
  canary_.Join(workload_);
}

// Takes in a record that is known to have been stored: by this process, an earlier one or a second replica.
void Reconciler::Accept(DigestRecord record, const std::string& text) {
  if (record.serial <= record_.serial) return;
  if (record.rolled_at > record_.rolled_at) {
    rolling_ = true;
    admitted_ = false;
    pending_.reset();
    turn_.Cancel();
  }
  record.digests.merge(record_.digests);
  record_ = std::move(record);
  if (const auto ours = unconfirmed_.find(text); ours != unconfirmed_.end()) Announce(ours->second);
  unconfirmed_.clear();
}

void Reconciler::Announce(const std::string& changed) {
  const kube::Subject& subject = workload_.subject;
  context_.metrics.CountRestart(subject.type.kind);
  context_.events.Normal(
      subject, "SecretChanged",
      fmt::format(
          "{} changed; {}", changed,
          workload_.progress == Progress::kPassive
              ? "updated the pod template, but any running pods keep the old data until they are replaced"
              : "restarting the pods"));
  Log(LogLevel::kInfo, "started a rollout",
      {{"kind", subject.type.kind}, {"workload", subject.name.ToString()}, {"changed", changed}});
}

void Reconciler::Reconcile() {
  wake_.Cancel();
  canary_.Doubt();
  UpdateSlot();
  if (writing_ || workload_.resource_version == superseded_) return;
  const std::optional<Decision> decision = Assess();
  if (decision && decision->needs_oldest_pod) FindOldestPod();
  if (!decision || decision->needs_oldest_pod) {
    // The read may be slow to succeed, and others are waiting.
    admitted_ = false;
    return UpdateSlot();
  }
  record_.digests = decision->held;
  oldest_pod_.reset();
  listing_pods_.Cancel();

  const bool due = HasTurn(*decision, IsDue(*decision));
  if (!due) {
    admitted_ = false;
    turn_.Cancel();
    UpdateSlot();
  }
  if (context_.loop.Now() < retry_at_) return WakeAt(retry_at_);
  if (due && (admitted_ || workload_.progress == Progress::kPassive)) {
    return Write({.rolled_at = std::max(context_.loop.WallNow(), record_.rolled_at + 1),
                  .digests = decision->after_rollout},
                 DescribeChanged(decision->changed));
  }
  if (due) Queue();
  Store();
}

std::optional<Decision> Reconciler::Assess() const {
  const auto find = [this](const std::string& name) {
    return states_.Find({workload_.subject.name.ns, name});
  };
  for (const Use& use : workload_.uses) {
    if (find(use.secret) == nullptr) return std::nullopt;
  }
  return Decide({workload_, record_.digests,
                 [&find](const std::string& name) -> const SecretState& { return *find(name); },
                 context_.started, oldest_pod_});
}

void Reconciler::FindOldestPod() {
  if (listing_pods_) return;
  listing_pods_ = restart::FindOldestPod(context_, workload_, [this](std::optional<UnixSeconds> created) {
    // With no pod to go by, an opt-in asks for fresh pods, and a start of the controller does not.
    oldest_pod_ = created.value_or(workload_.seen_opting_in ? 0 : std::numeric_limits<UnixSeconds>::max());
    Reconcile();
  });
}

// Whether to roll as soon as there is room. If it is too early, wakes when it is time.
bool Reconciler::IsDue(const Decision& decision) {
  if (decision.changed.empty()) {
    // A later postponement is news, even for the same cause.
    if (std::exchange(pending_, std::nullopt)) warned_.clear();
    return false;
  }
  const TimePoint now = context_.loop.Now();
  if (!pending_ || pending_->digests != decision.after_rollout) {
    pending_ = Pending{pending_ ? pending_->first : now, now, decision.after_rollout};
  }
  const TimePoint due = std::max({std::min(pending_->last + kQuiet, pending_->first + kLongestWaitForQuiet),
                                  pending_->first + workload_.pause_period,
                                  std::min(decision.not_before, pending_->first + kLongestWaitForNodes)});
  if (now < due) {
    WakeAt(due);
    return false;
  }
  if (!decision.obstacle.empty()) {
    Warn("RestartPostponed", fmt::format("{} changed, but new pods could not start: {}",
                                         DescribeChanged(decision.changed), decision.obstacle));
    return false;
  }
  if (decision.missing.empty()) return true;
  Warn("RestartPostponed",
       fmt::format("{} changed, but new pods could not start without {}, which is gone; restore it, or "
                   "remove it from the pod template",
                   DescribeChanged(decision.changed), decision.missing));
  return false;
}

bool Reconciler::HasTurn(const Decision& decision, bool due) {
  const CanaryTurn::Answer answer =
      canary_.Ask(workload_, decision, record_.rolled_at, due, failures_ < kConflictsPerTurn);
  if (answer == CanaryTurn::Answer::kLookAgain) {
    for (const std::string& name : decision.changed) states_.Reread({workload_.subject.name.ns, name});
  }
  return answer == CanaryTurn::Answer::kRoll;
}

void Reconciler::Queue() {
  if (turn_) return;
  turn_ = context_.rollouts.Wait([this] { return static_cast<bool>(slot_); },
                                 [this] {
                                   turn_.Cancel();
                                   admitted_ = true;
                                   Reconcile();
                                 },
                                 canary_.IsCanary());
}

// Brings the annotation up to date, without touching the pods.
void Reconciler::Store() {
  const DigestRecord stored =
      ParseRecord(workload_.record, context_.key, workload_.subject.uid).value_or(DigestRecord());
  if (stored.digests == StorableDigests(record_.digests)) return;
  if (stored.serial < record_.serial && failures_ == 0) {
    if (context_.loop.Now() < restore_at_) {
      if (!wake_) WakeAt(restore_at_);
      return;
    }
    restore_at_ = context_.loop.Now() + kRestoreSpacing;
  }
  Write(record_, {});
}

// `changed` names the Secrets to roll for. Without any, only the record is written.
void Reconciler::Write(DigestRecord record, const std::string& changed) {
  const kube::Subject& subject = workload_.subject;
  // From the clock, so that it keeps growing even if the last record was lost.
  record.serial = std::max(context_.loop.WallNow(), record_.serial + 1);
  const std::string text = FormatRecord(record, context_.key, subject.uid);
  const std::string version = workload_.resource_version;

  Value patch =
      Value::Object({{"metadata", Annotated(kRecordAnnotation, text).Add("resourceVersion", version)}});
  if (!changed.empty()) {
    const Value pod =
        Value::Object({{"metadata", Annotated(kRestartAnnotation, FormatTimestamp(record.rolled_at))}});
    patch.Add("spec", workload_.in_place ? Value::Object({{"restartAt", FormatTimestamp(record.rolled_at)}})
                                         : Value::Object({{"template", pod}}));
    unconfirmed_[text] = changed;
  }
  kube::Request request =
      kube::Request::MergePatch(kube::PathOf(subject.type, subject.name), kFieldManager, std::move(patch));
  request.accept = kube::kAcceptMetadata;
  canary_.Doubt();
  writing_ = context_.client.Call(std::move(request), [this, record = std::move(record), text,
                                                       version](const Result<kube::Reply>& reply) {
    if (kube::IsOk(reply)) {
      failures_ = 0;
      warned_.clear();
      if (kube::VersionOf(reply->body) != version) superseded_ = version;
      Accept(record, text);
    } else {
      OnWriteFailure(reply, text);
    }
    writing_.Cancel();
    Reconcile();
  });
}

// The write may have happened all the same. The watch then shows it, and until it does, the resourceVersion
// makes a second attempt fail.
void Reconciler::OnWriteFailure(const Result<kube::Reply>& reply, const std::string& text) {
  const int status = kube::StatusOf(reply);
  const bool conflict = status == 409;
  const bool refused = status == 400 || status == 403 || status == 422;
  ++failures_;
  retry_at_ = context_.loop.Now() + Backoff(failures_, std::chrono::milliseconds(conflict ? 50 : 1000),
                                            seconds(refused ? 300 : 30));
  if (!conflict || failures_ >= kConflictsPerTurn) admitted_ = false;
  if (conflict || status == 404) return;
  if (refused) {
    unconfirmed_.erase(text);
    Warn("RestartFailed", "kvsync cannot annotate this workload: " + reply->Describe());
  }
  // The server's message may quote the workload.
  Log(LogLevel::kWarning, "cannot patch a workload; retrying",
      {{"kind", workload_.subject.type.kind},
       {"workload", workload_.subject.name.ToString()},
       {"cause",
        reply ? fmt::format("{} {}", status, reply->body["reason"].text()) : reply.error().message()}});
}

void Reconciler::UpdateSlot() {
  const Progress progress = workload_.progress;
  const UnixSeconds left = record_.rolled_at - context_.loop.WallNow() +
                           (progress == Progress::kUnclaimed ? kLongestUnclaimed : kLongestRollout);
  // Until the watch shows our write, the status that we have is from before it.
  const bool finished = progress == Progress::kSettled && workload_.resource_version != superseded_;
  if (finished || progress == Progress::kPassive || left <= 0) rolling_ = false;
  slot_expiry_ = rolling_ ? context_.loop.After(seconds(left), [this] { UpdateSlot(); }) : Handle();

  if (!rolling_ && !admitted_) return slot_.Cancel();
  if (!slot_) slot_ = context_.rollouts.Occupy();
}

void Reconciler::WakeAt(TimePoint time) {
  wake_ = context_.loop.After(time - context_.loop.Now(), [this] { Reconcile(); });
}

void Reconciler::Warn(std::string_view reason, const std::string& message) {
  if (std::exchange(warned_, message) != message) context_.events.Warning(workload_.subject, reason, message);
}

}  // namespace kvsync::restart
