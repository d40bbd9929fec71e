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
// connections. Pollers wait for nothing but their own token and vault, so a broken one holds up no other.
class Poller {
 public:
  using Slots = std::map<azure::ObjectId, Slot>;

  Poller(std::shared_ptr<Vault> vault, std::shared_ptr<const api::Source> source,
         std::shared_ptr<identity::Session> session, std::shared_ptr<Health> health);
  Poller(const Poller&) = delete;
  Poller& operator=(const Poller&) = delete;
  ~Poller() { health_->Watch(nullptr); }

  // The slot lives until each Join has had its Leave.
  Slot& Join(const azure::ObjectId& id, Reader& reader);
  void Leave(Slot& slot, Reader& reader);

  // Sees to it that an attempt which starts at or after `not_before` ends soon. If that is in the future, an
  // earlier attempt may take its place, so ask again after each.
  void Request(Slot& slot, TimePoint not_before, Priority priority, Tenant tenant);
  // Asks for a token now if the last attempt failed.
  void RetrySignIn() { session_->Retry(); }

  // poller_schedule.cc has the next nine, which take hints on when to read.

  // Lets lists stand in for reads of a slot that has had none, while they show these times. See Slot::unread.
  void ExpectListed(Slot& slot, UnixSeconds created, UnixSeconds updated);
  // Reads the slots that no list has confirmed, of those that were expected before `time`.
  void ReadUnlisted(api::ObjectType type, TimePoint time);
  // Reads at `when`, and again after growing waits, until the slot has that version or the attempts run out.
  void ReadUntil(Slot& slot, Slot::Announced announced, TimePoint when);
  // See Cache::Notice.
  void Notice(const std::string& name, const std::string& version);
  // See Cache::OnGenerated.
  void OnGenerated(const std::string& name, const std::string& version);
  // Says that a list, requested at `sent`, shows this item.
  void OnListed(api::ObjectType type, const azure::ListItem& item, TimePoint sent);
  void OnListRefused(api::ObjectType type);
  bool MayList(api::ObjectType type) const;
  // Call this when a reader's interval has become shorter.
  void OnShorterInterval(Slot& slot);

  // Gives nothing unless there is a token that may be sent to this vault.
  std::optional<SecretBytes> Token() const;
  bool SignedIn() const { return Token().has_value(); }
  // Whether the vault has ever let this identity read.
  bool has_read() const { return has_read_; }
  const std::shared_ptr<const api::Source>& source() const { return source_; }
  const Slots& slots() const { return slots_; }
  size_t queued() const { return queue_.size(); }

 private:
  uint16_t SweepPhase(const azure::ObjectId& id) const;
  void CopyFromLatest(Slot& slot) const;
  void Enqueue(Slot& slot, Priority priority, Tenant tenant);
  void Enqueue(Slot& slot, Priority priority) { Enqueue(slot, priority, slot.readers.front()->tenant); }
  void Enqueue(Slot& slot, Turn turn);
  // Takes the slot out of the queue or the schedule, or cancels its request.
  void Unschedule(Slot& slot);
  void Schedule(Slot& slot, TimePoint due);
  void ScheduleBy(Slot& slot, TimePoint due);
  void CompareUnread(Slot& slot, const azure::ListItem& item, TimePoint sent);
  void SchedulePoll(Slot& slot);
  void RetryAnnounced(Slot& slot);

  void Dispatch();
  // If a long pause or a failed sign-in prevents sending, this also fails the queued reads.
  bool MaySend();
  void Send(Slot& slot, Handle permit);
  void OnToken();
  void OnRead(Slot& slot, azure::Read read);
  void OnPage(Slot& slot, const SecretBytes& token, Result<azure::Page> page);
  // Returns whether the page is to be asked for again without anyone being told.
  bool RetryPage(Slot& slot, const Error& error);
  void OnThrottled(Slot& slot, const std::shared_ptr<const Error>& error);
  void NoteAnswer();
  void OnSuccess(Slot& slot, bool changed);
  void OnFailure(Slot& slot, const SecretBytes& token, Error error);
  void EndAttempt(Slot& slot, TimePoint started, bool changed);
  void Fail(Slot& slot, const std::shared_ptr<const Error>& error);
  void FailQueued(const std::shared_ptr<const Error>& error, bool blamed_on_token = false);

  Loop& loop_;
  const std::shared_ptr<const api::Source> source_;
  const std::shared_ptr<identity::Session> session_;
  const std::shared_ptr<Vault> vault_;
  const std::shared_ptr<Health> health_;

  Slots slots_;
  std::set<std::pair<TimePoint, Slot*>> schedule_;
  std::set<std::pair<Turn, Slot*>> queue_;
  size_t in_flight_ = 0;
  TimePoint last_answer_ = TimePoint::min();
  TimePoint throttled_since_ = TimePoint::max();  // the first 429 since the poller was last idle
  bool has_read_ = false;
  bool had_read_ = false;                      // in an earlier process
  SecretBytes refused_;                        // the last token that got a 401
  std::array<TimePoint, 3> no_lists_until_{};  // for each type

  // The first queued read waits for the budget with this handle, at this turn.
  Handle permit_;
  Turn permit_turn_;

  Trigger dispatch_;
  Handle token_listener_;
};

}  // namespace kvsync::fetch
