#pragma once

#include <array>
#include <memory>
#include <vector>

#include "azure/notice.h"
#include "azure/queue_client.h"
#include "identity/session.h"

namespace kvsync::fetch {

// Takes Key Vault's events from one queue as one identity, in rounds: peek, take a batch, hand on its
// notices, delete it. An empty queue is asked each second, a busy one at once up to a fixed rate, and a
// failing one with back-off. A queue that holds anything else may be an application's, so it is only peeked
// at.
class QueueListener {
 public:
  // Messages a second, beyond a burst of as many. A large message, or one with many events, counts as
  // several.
  static constexpr size_t kMaxRate = 256;

  // Returns whether the notice was of use. It must not drop the listener.
  using OnNotice = std::function<bool(const azure::Notice&)>;

  // The caller has checked that `url` may be sent this identity's tokens.
  QueueListener(identity::Sessions& sessions, metrics::Metrics& metrics, const api::Source& source,
                std::string url, OnNotice on_notice);

  // The outcome is empty at first. A failure that may pass by itself shows only once it has lasted.
  const Outcome& outcome() const { return outcome_; }
  // Whether the latest round worked.
  bool up() const { return outcome_ && failures_ == 0; }
  // Called when outcome() changes. A listener must not drop this object.
  Handle OnOutcome(Task listener) { return listeners_.Add(std::move(listener)); }

  // Ends a back-off early, though not a wait that the server asked for, and trusts an empty queue again.
  void Retry();

 private:
  using Messages = std::vector<azure::QueueMessage>;

  void StartRound();
  void OnPeeked(Result<Messages> messages);
  void OnReceived(Result<Messages> messages);
  // Drops the messages that are not Key Vault's, and returns whether there were any.
  bool DropForeign(Messages& messages);
  void HandOn();
  void DeleteNext(Handle& request);
  void EndRound(Result<> result);
  void SetOutcome(const Result<>& result);

  Loop& loop_;
  metrics::Metrics& metrics_;
  const azure::QueueClient client_;
  const OnNotice on_notice_;
  const std::shared_ptr<identity::Session> session_;

  // The round under way.
  SecretBytes token_;
  TimePoint started_;
  Messages batch_;
  size_t sent_ = 0;     // deletions started
  size_t deleted_ = 0;  // and ended

  // Whether the queue has held other messages. Its owner may empty it at any time, so only an event clears
  // this.
  bool foreign_ = false;
  bool needs_token_ = false;
  int failures_ = 0;
  TimePoint paid_until_;       // when kMaxRate allows the next round
  TimePoint quiet_until_;      // Retry-After
  TimePoint undeleted_until_;  // by when messages that could not be deleted will have come back
  Outcome outcome_;

  Listeners<> listeners_;
  Handle session_listener_;
  Trigger next_round_;
  std::array<Handle, 8> requests_;
};

}  // namespace kvsync::fetch
