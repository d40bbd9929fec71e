#include "fetch/poller.h"

#include <algorithm>

#include "azure/reply.h"
#include "base/backoff.h"
#include "base/log.h"

namespace kvsync::fetch {
namespace {

using namespace std::chrono_literals;
using State = Slot::State;

constexpr Duration kLongestBackoff = 1min;
constexpr Duration kLongestRetryAfter = 10min;
// Before repeating a read that went back in time.
constexpr Duration kDoubtDelay = 1s;
// Short pauses add up. Those who have waited this long for a vault that throttles are told why.
constexpr Duration kLongWait = 5s;
// A page that has failed this often in a row is reported, and after that many its link is given up.
constexpr int kPageFailuresToShow = 3;
constexpr int kPageFailuresToRestart = 6;

bool AnyoneWaits(const Slot& slot) { return std::ranges::any_of(slot.readers, &Reader::waiting); }

// How long another cluster's generated value may yet take this one's place.
Duration RaceLeft(const azure::Read& read) {
  if (!read.answered || !read.object->tags.contains(api::kGeneratedTag)) return {};
  const UnixSeconds age = *read.answered - read.object->created;
  return std::chrono::seconds(std::abs(age) < api::kRaceSeconds ? api::kRaceSeconds - age : 0);
}

}  // namespace

Poller::Poller(std::shared_ptr<Vault> vault, std::shared_ptr<const api::Source> source,
               std::shared_ptr<identity::Session> session, std::shared_ptr<Health> health)
    : loop_(vault->loop),
      source_(std::move(source)),
      session_(std::move(session)),
      vault_(std::move(vault)),
      health_(std::move(health)),
      dispatch_(loop_, [this] { Dispatch(); }),
      token_listener_(session_->OnOutcome([this] { OnToken(); })) {
  health_->Watch(&slots_);
}

Slot& Poller::Join(const azure::ObjectId& id, Reader& reader) {
  const auto [entry, added] = slots_.try_emplace(id);
  Slot& slot = entry->second;
  if (added) {
    slot.key = &entry->first;
    slot.sweep_phase = SweepPhase(id);
    if (reader.polls_versions && !id.version.empty()) CopyFromLatest(slot);
  }
  slot.readers.push_back(&reader);
  const bool polls = reader.interval > Duration::zero() && slot.IsPolled();
  if (polls && (slot.HasValue() || slot.IsMissing()))
    ScheduleBy(slot, std::max(slot.started, slot.hinted) + reader.interval);
  // Retries stopped while all its readers were paused.
  if (slot.error && slot.due == TimePoint::max()) ScheduleBy(slot, loop_.Now());
  return slot;
}

// An object's second of the hour goes by the wall clock, so that it stays the same from one process to the
// next.
uint16_t Poller::SweepPhase(const azure::ObjectId& id) const {
  const std::hash<std::string> hash;
  const size_t second = hash(id.name + source_->identity.description) / 2 + vault_->sweep_shift;
  const auto ahead = static_cast<size_t>(loop_.WallNow() - loop_.Now().time_since_epoch() / 1s);
  return static_cast<uint16_t>((second + ahead) % (kSweepPeriod / 1s));
}

// Naming the version that is in use then costs no read, and works during an outage.
void Poller::CopyFromLatest(Slot& slot) const {
  const auto found = slots_.find({slot.id().type, slot.id().name});
  if (found == slots_.end() || !found->second.object || found->second.object->version != slot.id().version)
    return;
  const Slot& latest = found->second;
  slot.object = latest.object;
  slot.stamp = latest.stamp;
  slot.hinted = latest.hinted;
  slot.confirmed = slot.started = slot.finished = latest.confirmed;
}

void Poller::Leave(Slot& slot, Reader& reader) {
  slot.readers.erase(std::ranges::find(slot.readers, &reader));
  if (!slot.readers.empty()) return;
  Unschedule(slot);
  slots_.erase(slots_.find(slot.id()));
}

void Poller::Request(Slot& slot, TimePoint not_before, Priority priority, Tenant tenant) {
  if (not_before > loop_.Now()) {
    ScheduleBy(slot, not_before);
  } else if (slot.state == State::kReading) {
    slot.read_again |= slot.flight->sent < not_before;
  } else if (slot.state == State::kIdle && slot.doubts() && !slot.error) {
    ScheduleBy(slot, loop_.Now() + kDoubtDelay);
  } else if (slot.state == State::kIdle || slot.turn.priority > priority) {
    Enqueue(slot, priority, tenant);
  }
}

void Poller::Unschedule(Slot& slot) {
  if (slot.state == State::kIdle) schedule_.erase({slot.due, &slot});
  if (slot.state == State::kQueued) queue_.erase({slot.turn, &slot});
  if (slot.state == State::kReading) {
    slot.flight.reset();
    --in_flight_;
    dispatch_.Fire();
  }
  slot.state = State::kIdle;
  slot.due = TimePoint::max();
}

void Poller::Enqueue(Slot& slot, Priority priority, Tenant tenant) {
  Enqueue(slot, vault_->budget.TurnFor(priority, tenant));
}

void Poller::Enqueue(Slot& slot, Turn turn) {
  Unschedule(slot);
  slot.state = State::kQueued;
  slot.read_again = false;
  slot.turn = turn;
  queue_.emplace(slot.turn, &slot);
  dispatch_.Fire();
}

void Poller::Schedule(Slot& slot, TimePoint due) {
  Unschedule(slot);
  slot.due = due;
  schedule_.emplace(due, &slot);
  dispatch_.FireAt(due);
}

void Poller::ScheduleBy(Slot& slot, TimePoint due) {
  if (slot.state == State::kIdle && due < slot.due) Schedule(slot, due);
}

void Poller::Dispatch() {
  const TimePoint now = loop_.Now();
  while (!schedule_.empty() && schedule_.begin()->first <= now) {
    Slot& slot = *schedule_.begin()->second;
    const bool pressing = slot.awaits_version() || slot.doubts() || AnyoneWaits(slot);
    const bool unwanted = std::ranges::all_of(slot.readers, &Reader::paused);
    // Its first pages would be out of date by the time that someone wants the rest.
    if (slot.extras().paging && unwanted) slot.rare->paging.reset();
    unwanted ? Unschedule(slot) : Enqueue(slot, pressing ? Priority::kChange : Priority::kPoll);
  }
  if (!schedule_.empty()) dispatch_.FireAt(schedule_.begin()->first);

  if (queue_.empty() && in_flight_ == 0) throttled_since_ = TimePoint::max();

  if (!MaySend() || (in_flight_ > 0 && vault_->budget.crowded())) return permit_.Cancel();
  if (permit_ && permit_turn_ <= queue_.begin()->first) return;
  permit_turn_ = queue_.begin()->first;
  permit_ = vault_->budget.Enter(permit_turn_, [this] {
    Handle permit = std::move(permit_);
    if (MaySend()) Send(*queue_.begin()->second, std::move(permit));
    Dispatch();
  });
}

bool Poller::MaySend() {
  if (queue_.empty()) return false;
  if (const auto throttled = vault_->budget.LongPause()) {
    FailQueued(throttled);
  } else if (const auto token = session_->Current(); token && !*token) {
    FailQueued(std::make_shared<Error>(token->error()), true);
  }
  return !queue_.empty() && in_flight_ < vault_->budget.width() && SignedIn();
}

std::optional<SecretBytes> Poller::Token() const {
  const Awaited<SecretBytes> token = session_->Current();
  // Other vaults go on with a token that this one refused, while its replacement is fetched.
  if (!token || !*token || (!session_->outcome() && **token == refused_)) return std::nullopt;
  return **token;
}

void Poller::OnToken() {
  if (session_->outcome()->has_value()) {
    for (auto& [id, slot] : slots_) {
      if (slot.blamed_on_token && slot.state == State::kIdle) Enqueue(slot, slot.turn.priority);
    }
  }
  dispatch_.Fire();
}

void Poller::Send(Slot& slot, Handle permit) {
  const std::optional<SecretBytes> current = Token();
  if (!current) return;
  const SecretBytes& token = *current;
  Unschedule(slot);
  slot.state = State::kReading;
  slot.unread = false;
  slot.flight = std::make_unique<Slot::InFlight>(Slot::InFlight{loop_.Now(), std::move(permit)});
  ++in_flight_;
  if (!slot.IsList()) {
    slot.flight->request =
        vault_->client.Get(*source_, token, slot.id(), [this, &slot, token](Result<azure::Read> read) {
          read ? OnRead(slot, std::move(*read)) : OnFailure(slot, token, read.error());
        });
    return;
  }
  const Slot::Paging* paging = slot.extras().paging.get();
  slot.flight->request = vault_->client.ListPage(
      *source_, token, slot.id(), paging != nullptr ? paging->list.next() : "",
      [this, &slot, token](Result<azure::Page> page) { OnPage(slot, token, std::move(page)); });
}

// Each page goes through the queue, so it meets the same pauses and gets the same fresh token as any read.
void Poller::OnPage(Slot& slot, const SecretBytes& token, Result<azure::Page> page) {
  if (!page) {
    if (!RetryPage(slot, page.error())) OnFailure(slot, token, page.error());
    return;
  }
  std::unique_ptr<Slot::Paging>& paging = slot.MutableExtras().paging;
  if (!paging) paging = std::make_unique<Slot::Paging>(Slot::Paging{slot.flight->sent});
  paging->failures = 0;
  const Result<bool> last = paging->list.Add(*source_, slot.id(), std::move(*page));
  if (!last) return OnFailure(slot, token, last.error());
  if (!*last) {
    NoteAnswer();
    slot.failures = 0;
    return Enqueue(slot, slot.turn);
  }
  // A list is as old as its first page.
  slot.flight->sent = paging->began;
  azure::Listing listing = std::exchange(paging, nullptr)->list.Take();
  const bool changed = !slot.listing() || *slot.listing() != listing;
  if (changed) slot.MutableExtras().listing = std::make_shared<azure::Listing>(std::move(listing));
  OnSuccess(slot, changed);
}

bool Poller::RetryPage(Slot& slot, const Error& error) {
  std::unique_ptr<Slot::Paging>& paging = slot.MutableExtras().paging;
  if (!paging || error.reason != Reason::kVaultUnreachable) return false;
  const int failures = ++paging->failures;
  if (failures == kPageFailuresToRestart) paging.reset();
  if (failures >= kPageFailuresToShow || error.retry_after > kQuietPause) return false;
  Schedule(slot, loop_.Now() + std::max(error.retry_after, Backoff(failures, 500ms, kQuietPause)));
  return true;
}

void Poller::OnRead(Slot& slot, azure::Read read) {
  const TimePoint now = loop_.Now();
  const api::ObjectPtr before = slot.object;

  const UnixSeconds updated = read.object->updated;
  const UnixSeconds vault_now = read.answered.value_or(loop_.WallNow());
  if (const Duration race = RaceLeft(read); race > 0s && slot.MayRotate()) return Schedule(slot, now + race);
  if (!slot.Accept(std::move(read), slot.flight->sent, now)) return Schedule(slot, now + kDoubtDelay);
  // Both wall times are cut to whole seconds. The cap keeps the subtraction in range.
  const auto age = [vault_now](UnixSeconds time) {
    return std::chrono::seconds(std::clamp<UnixSeconds>(vault_now - time, 0, 1 << 30));
  };
  if (slot.arrived == now) slot.created_by = std::min(now, now - age(slot.object->created) + 1s);
  // With no time of its last change, a list cannot show the next.
  slot.settles = std::max(slot.settles, now + kSettlingTime - (updated == 0 ? 0s : age(updated)));
  if (slot.MayRotate() && slot.discovery == Slot::Discovery::kPoll && slot.arrived == now)
    vault_->surprises.Notify(*source_, *slot.object);
  OnSuccess(slot, slot.object != before);
}

void Poller::NoteAnswer() {
  last_answer_ = loop_.Now();
  vault_->budget.OnAnswer();
}

void Poller::OnSuccess(Slot& slot, bool changed) {
  NoteAnswer();
  has_read_ = true;
  changed |= slot.error != nullptr;
  slot.error.reset();
  slot.failures = 0;
  slot.blamed_on_token = false;
  slot.confirmed = slot.started = slot.flight->sent;
  health_->OnSuccess(slot);
  SchedulePoll(slot);
  EndAttempt(slot, slot.started, changed);
}

void Poller::OnFailure(Slot& slot, const SecretBytes& token, Error error) {
  Log(LogLevel::kDebug, "vault read failed", {{"vault", source_->host}, {"cause", error.message()}});
  const TimePoint now = loop_.Now();
  const TimePoint sent = slot.flight->sent;
  error.retry_after = std::min(error.retry_after, kLongestRetryAfter);
  // All who read the vault are told of its throttling, so that error must not name this identity.
  if (error.reason != Reason::kThrottled) error = source_->identity.Blame(error);
  const auto shared = std::make_shared<const Error>(error.With("vault", source_->host));

  switch (shared->reason) {
    case Reason::kThrottled:
      return OnThrottled(slot, shared);
    case Reason::kCredentialRejected:
      if (session_->Refused(token)) {
        refused_ = token;
        return Enqueue(slot, slot.turn.priority);
      }
      [[fallthrough]];
    case Reason::kFirewallBlocked:
      // These refuse the identity, not the object, so they cover all that it has read here.
      Fail(slot, shared);
      for (auto& [id, other] : slots_) {
        if (other.state != State::kIdle || other.HasValue() || other.unread) Fail(other, shared);
      }
      return;
    case Reason::kVaultUnreachable:
      Fail(slot, shared);
      // If nothing got through while this request ran out its time, the queue would only wait its turn to do
      // the same, and its owners should hear the cause now.
      if (last_answer_ < sent && now - sent >= vault_->client.request_timeout()) FailQueued(shared);
      return;
    default:
      NoteAnswer();
      if (shared->reason == Reason::kObjectNotFound) {
        if (!slot.AcceptAbsence()) return Schedule(slot, now + kDoubtDelay);
        slot.confirmed = sent;
      }
      // The right to the others may have gone too, which no list would show.
      if (shared->reason == Reason::kAccessDenied && (slot.HasValue() || slot.hinted != TimePoint::min())) {
        for (auto& [id, other] : slots_) other.settles = std::max(other.settles, now);
      }
      return Fail(slot, shared);
  }
}

void Poller::OnThrottled(Slot& slot, const std::shared_ptr<const Error>& error) {
  vault_->budget.OnThrottled(error);
  throttled_since_ = std::min(throttled_since_, loop_.Now());
  const Slot::Paging* paging = slot.extras().paging.get();
  const TimePoint since = paging != nullptr ? std::min(paging->began, throttled_since_) : throttled_since_;
  if (AnyoneWaits(slot) && loop_.Now() - since >= kLongWait) return Fail(slot, error);
  Enqueue(slot, slot.turn.priority);
}

void Poller::Fail(Slot& slot, const std::shared_ptr<const Error>& error) {
  const TimePoint now = loop_.Now();
  const TimePoint started = slot.state == State::kReading ? slot.flight->sent : now;
  const Duration interval = slot.PollInterval();
  // An object that is missing or disabled may stay so, and is then polled like any other.
  const bool absent = error->reason == Reason::kObjectNotFound || error->reason == Reason::kObjectDisabled;
  const Duration limit = interval == Duration::zero() ? kLongestBackoff
                         : absent                     ? interval
                                                      : std::min(interval, kLongestBackoff);
  slot.failures = std::min(slot.failures + 1, 64);
  slot.unread = false;
  slot.blamed_on_token = false;
  const Duration wait = error->reason == Reason::kThrottled
                            ? std::max<Duration>(vault_->budget.paused_until() - now, 1s)
                            : Backoff(slot.failures, 2s, azure::LongestBackoff(*error, limit));
  Schedule(slot, now + std::max(wait, error->retry_after));

  // One lost poll is not worth a status change, as long as the next attempt comes soon and works.
  const bool blip = slot.failures == 1 && error->next == Next::kRetry && slot.due - now <= kQuietPause;
  if (blip && slot.HasValue() && !AnyoneWaits(slot)) return;

  health_->OnFailure(slot, *error);
  if (error->next != Next::kRetry) slot.Evict();
  const bool changed = !slot.error || *slot.error != *error;
  if (absent && changed) slot.MutableExtras().gone_since = now;
  slot.error = error;
  EndAttempt(slot, started, changed);
}

void Poller::FailQueued(const std::shared_ptr<const Error>& error, bool blamed_on_token) {
  while (!queue_.empty()) {
    Slot& slot = *queue_.begin()->second;
    Fail(slot, error);
    slot.blamed_on_token = blamed_on_token;
  }
}

void Poller::EndAttempt(Slot& slot, TimePoint started, bool changed) {
  slot.started = started;
  slot.finished = loop_.Now();
  RetryAnnounced(slot);
  if (slot.read_again) Enqueue(slot, std::min(slot.turn.priority, Priority::kChange));
  slot.Notify(changed);
}

}  // namespace kvsync::fetch
