#include "fetch/queue_listener.h"

#include <algorithm>
#include <map>

#include "azure/reply.h"
#include "base/backoff.h"

namespace kvsync::fetch {
namespace {

using namespace std::chrono_literals;

constexpr Duration kIdleInterval = 1s;
// With a request each second some fail, and that is no news.
constexpr int kFailuresToShow = 3;
// About twice the size of a real event's message.
constexpr size_t kBytesOfOneMessage = 2048;

Failure NotOurQueue(const std::string& url) {
  return Fail(Reason::kInvalidSpec, Next::kWait,
              "{} has held messages that are not Key Vault's events, so kvsync takes nothing from it. "
              "Correct events.queueUrl, or remove those messages and force a refresh",
              url);
}

}  // namespace

QueueListener::QueueListener(identity::Sessions& sessions, metrics::Metrics& metrics,
                             const api::Source& source, std::string url, OnNotice on_notice)
    : loop_(sessions.context().loop),
      metrics_(metrics),
      client_(sessions.context(), std::move(url), source.identity.description),
      on_notice_(std::move(on_notice)),
      session_(sessions.Open(source, azure::kStorageResource)),
      session_listener_(session_->OnOutcome([this] {
        if (needs_token_) next_round_.Fire();
      })),
      next_round_(loop_, [this] { StartRound(); }) {
  next_round_.Fire();
}

void QueueListener::Retry() {
  session_->Retry();
  foreign_ = false;
  if (failures_ > 0 && next_round_.pending()) next_round_.FireAt(std::max(quiet_until_, paid_until_));
}

void QueueListener::StartRound() {
  const Awaited<SecretBytes> token = session_->Current();
  // The session has its own back-off.
  needs_token_ = !token || !*token;
  if (!token) return;
  if (!*token) return SetOutcome(Failure(token->error()));

  token_ = **token;
  started_ = loop_.Now();
  requests_[0] = client_.GetMessages(token_, true, std::bind_front(&QueueListener::OnPeeked, this));
}

// Taking a message hides it from its owner, and counts towards the limit at which the owner gives it up.
void QueueListener::OnPeeked(Result<Messages> messages) {
  if (!messages) return EndRound(Failure(messages.error()));
  if (!messages->empty()) foreign_ = DropForeign(*messages);
  if (foreign_ || messages->empty()) return EndRound({});
  requests_[1] = client_.GetMessages(token_, false, std::bind_front(&QueueListener::OnReceived, this));
}

void QueueListener::OnReceived(Result<Messages> messages) {
  if (!messages) return EndRound(Failure(messages.error()));
  // A foreign message may have come since the peek. It reappears by itself.
  foreign_ = DropForeign(*messages);
  if (messages->empty()) return EndRound({});
  batch_ = std::move(*messages);
  HandOn();
  sent_ = deleted_ = 0;
  for (Handle& request : requests_) DeleteNext(request);
}

bool QueueListener::DropForeign(Messages& messages) {
  const size_t dropped = std::erase_if(
      messages, [](const azure::QueueMessage& message) { return !azure::IsFromKeyVault(message.text); });
  // Each peek shows them again.
  for (size_t i = 0; i < dropped && !foreign_; ++i) metrics_.CountNotice("malformed");
  return dropped > 0;
}

void QueueListener::HandOn() {
  std::map<azure::Notice, bool> wanted;  // so that repeats are handed on once
  size_t bytes = 0;
  for (const azure::QueueMessage& message : batch_) {
    bytes += message.text.size();
    const std::optional<std::vector<azure::Notice>> notices = azure::ParseNotices(message.text);
    if (!notices) {
      metrics_.CountNotice("malformed");
      continue;
    }
    bool accepted = false;
    for (const azure::Notice& notice : *notices) {
      const auto [entry, is_new] = wanted.try_emplace(notice);
      if (is_new) entry->second = on_notice_(notice);
      accepted |= entry->second;
    }
    metrics_.CountNotice(accepted ? "accepted" : "ignored");
  }
  // A short batch costs as much as a full one, which bounds the rounds too.
  const size_t cost = std::max({azure::kMaxQueueBatch, wanted.size(), bytes / kBytesOfOneMessage});
  paid_until_ = std::max(paid_until_, loop_.Now() - 1s) +
                Duration(1s) * static_cast<Duration::rep>(cost) / static_cast<Duration::rep>(kMaxRate);
}

void QueueListener::DeleteNext(Handle& request) {
  if (sent_ == batch_.size()) return;
  request = client_.Delete(token_, batch_[sent_++], [this, &request](const Result<>& result) {
    if (result && ++deleted_ < batch_.size()) return DeleteNext(request);
    undeleted_until_ = result ? TimePoint() : loop_.Now() + 2 * azure::QueueClient::kVisibility;
    EndRound(result);
  });
}

void QueueListener::EndRound(Result<> result) {
  if (result && foreign_) result = NotOurQueue(client_.url());
  const bool idle = std::exchange(batch_, {}).empty();
  // The queue only looks well while the messages that cannot be deleted are hidden.
  if (!result || loop_.Now() >= undeleted_until_) SetOutcome(result);

  TimePoint next = idle ? started_ + kIdleInterval : loop_.Now();
  if (!result) {
    if (result.error().reason == Reason::kCredentialRejected) session_->Refused(token_);
    quiet_until_ = loop_.Now() + std::min<Duration>(result.error().retry_after, 10min);
    next = std::max(quiet_until_,
                    loop_.Now() + Backoff(failures_, 1s, azure::LongestBackoff(result.error(), 30s)));
  }
  next_round_.FireAt(std::max(next, paid_until_));
  for (Handle& request : requests_) request.Cancel();
}

void QueueListener::SetOutcome(const Result<>& result) {
  failures_ = result ? 0 : failures_ + 1;
  if (!result && result.error().next == Next::kRetry && failures_ < kFailuresToShow) return;
  if (EndedAlike(outcome_, result)) return;
  outcome_ = result;
  listeners_.Notify();
}

}  // namespace kvsync::fetch
