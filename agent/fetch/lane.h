#pragma once

#include <array>
#include <map>
#include <memory>
#include <set>

#include "base/trigger.h"
#include "fetch/health.h"
#include "fetch/slot.h"
#include "fetch/vault.h"
#include "identity/session.h"

namespace kvsync::fetch {

// All reads from one vault under one proof of identity: their cache, their schedule and their share of
// connections. Lanes wait for nothing but their own token and vault, so a broken one holds up no other.
class Lane {
 public:
  using Slots = std::map<azure::ObjectId, Slot>;

  Lane(Loop& loop, azure::VaultClient& client, std::shared_ptr<const api::Source> source,
       std::shared_ptr<identity::Session> session, std::shared_ptr<Vault> vault,
       std::shared_ptr<Health> health, size_t max_in_flight);
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;
  ~Lane() { health_->Watch(nullptr); }

  // The slot lives until each Join has had its Leave.
  Slot& Join(const azure::ObjectId& id, Reader& reader);
  void Leave(Slot& slot, Reader& reader);

  // Sees to it that an attempt which starts at or after `not_before` ends soon. If that is in the future, an
  // earlier attempt may take its place, so ask again after each.
  void Request(Slot& slot, TimePoint not_before, Priority priority, Tenant tenant);
  // Asks for a token now if the last attempt failed.
  void RetrySignIn() { session_->Retry(); }

  // Hints, and when to poll: lane_hints.cc.

  // Reads at `when`, and again after growing waits, until the slot has the quarry or the attempts are used.
  void Chase(Slot& slot, Slot::Quarry quarry, TimePoint when);
  // See Cache::Notice.
  void Notice(const std::string& name, const std::string& version);
  // A list, asked for at `sent`, shows the object so.
  void OnListed(const azure::ObjectId& id, azure::Stamp stamp, TimePoint sent);
  void OnListRefused(api::ObjectType type);
  bool MayList(api::ObjectType type) const;
  // Call when a reader's interval has become shorter.
  void Repace(Slot& slot);

  // Nothing unless there is one that may be sent.
  std::optional<SecretBytes> Token() const;
  bool SignedIn() const { return Token().has_value(); }
  // Whether the vault has ever let this identity read.
  bool proven() const { return proven_; }
  const std::shared_ptr<const api::Source>& source() const { return source_; }
  const Slots& slots() const { return slots_; }
  size_t queued() const { return queue_.size(); }

 private:
  void Enqueue(Slot& slot, Priority priority, Tenant tenant);
  void Enqueue(Slot& slot, Priority priority) { Enqueue(slot, priority, slot.readers.front()->tenant); }
  void Enqueue(Slot& slot, Turn turn);
  // Takes the slot out of the queue or the schedule, or cancels its request.
  void Park(Slot& slot);
  void Schedule(Slot& slot, TimePoint due);
  void Hasten(Slot& slot, TimePoint due);
  void SchedulePoll(Slot& slot);
  void ContinueChase(Slot& slot);

  void Pump();
  // Fails the queue if the obstacle is one to tell of.
  bool MaySend();
  void Send(Slot& slot, Handle place);
  void OnToken();
  void OnRead(Slot& slot, azure::Read read);
  void OnPage(Slot& slot, const SecretBytes& token, Result<azure::Page> page);
  // Returns whether the page is to be asked for again without anyone being told.
  bool RetryPage(Slot& slot, const Error& error);
  void OnThrottled(Slot& slot, const std::shared_ptr<const Error>& error);
  void NoteAnswer();
  void OnSuccess(Slot& slot, bool changed);
  void OnFailure(Slot& slot, const SecretBytes& token, Error error);
  void Settle(Slot& slot, TimePoint started, bool changed);
  void Fail(Slot& slot, const std::shared_ptr<const Error>& error);
  void FailQueued(const std::shared_ptr<const Error>& error, bool blamed_on_token = false);

  Loop& loop_;
  azure::VaultClient& client_;
  const std::shared_ptr<const api::Source> source_;
  const std::shared_ptr<identity::Session> session_;
  const std::shared_ptr<Vault> vault_;
  const std::shared_ptr<Health> health_;
  const size_t max_in_flight_;

  Slots slots_;
  std::set<std::pair<TimePoint, Slot*>> schedule_;
  std::set<std::pair<Turn, Slot*>> queue_;
  size_t in_flight_ = 0;
  TimePoint last_answer_ = TimePoint::min();
  TimePoint throttled_since_ = TimePoint::max();  // the first 429 since the lane was last idle
  bool proven_ = false;
  SecretBytes refused_;                        // the last token that got a 401
  std::array<TimePoint, 3> no_lists_until_{};  // for each type

  // The place in the budget's queue, for the first of ours.
  Handle place_;
  Turn place_turn_;

  Trigger pump_;
  Handle token_listener_;
};

}  // namespace kvsync::fetch
