// The half of Poller that decides when an object is next read: by its interval, or by what lists and notices
// say of it.

#include <algorithm>

#include "base/backoff.h"
#include "fetch/poller.h"

namespace kvsync::fetch {
namespace {

using namespace std::chrono_literals;
using State = Slot::State;

// However many notices come, they cause no more than one read of an object in this time.
constexpr Duration kNoticeGap = 1s;

// Each slot has its own second of the hour, so the sweep is even from the start.
TimePoint NextSweep(const Slot& slot) {
  const Duration phase = std::chrono::seconds(slot.sweep_phase);
  return slot.confirmed + kSweepPeriod - (slot.confirmed.time_since_epoch() + phase) % kSweepPeriod;
}

// Late, so that the next list comes first, but within a tenth of the interval if it does not.
Duration WaitBehindList(Duration interval) { return interval * 21 / 20; }

TimePoint PollBehindList(const Slot& slot, Duration interval) {
  return std::min(NextSweep(slot), slot.checked() + WaitBehindList(interval));
}

// How long an unread slot waits for a list. If none comes, there is still time to deliver a change within the
// interval.
Duration PatienceFor(const Slot& slot) { return std::min<Duration>(slot.PollInterval() / 2, 2min); }

}  // namespace

void Poller::SchedulePoll(Slot& slot) {
  const Duration interval = slot.PollInterval();
  if (interval == Duration::zero() || !slot.IsPolled()) return Unschedule(slot);
  if (slot.MayRotate() && slot.IsSettled()) {
    ListScan& scan = vault_->ScanOf(slot.id().type);
    scan.Consider(interval);
    if (scan.Serves(interval) && interval < kSweepPeriod)
      return Schedule(slot, PollBehindList(slot, interval));
  }
  // Jitter spreads reads that began together, and only ever makes them earlier.
  Schedule(slot, slot.started + RandomBetween(interval * 19 / 20, interval));
}

void Poller::OnShorterInterval(Slot& slot) {
  // Every node may have been told the same at the same moment.
  if (slot.IsPolled()) ScheduleBy(slot, loop_.Now() + RandomBetween({}, slot.PollInterval()));
}

void Poller::ExpectListed(Slot& slot, UnixSeconds created, UnixSeconds updated) {
  slot.Expect(created);
  if (slot.unread) {
    // This reader's interval may be the shortest so far.
    const Duration interval = slot.PollInterval();
    vault_->ScanOf(slot.id().type).Consider(interval);
    return ScheduleBy(
        slot, slot.AwaitsList() ? loop_.Now() + PatienceFor(slot) : slot.hinted + WaitBehindList(interval));
  }
  if (slot.state != State::kIdle || slot.due != TimePoint::max() || slot.started != TimePoint::min()) return;
  slot.unread = had_read_ = true;
  slot.confirmed = loop_.Now();
  slot.MutableExtras().expected_update = updated;
  const Duration patience = PatienceFor(slot);
  Schedule(slot, loop_.Now() + patience);
  vault_->ScanOf(slot.id().type).Expect(patience);
}

void Poller::ReadUnlisted(api::ObjectType type, TimePoint time) {
  for (auto& [id, slot] : slots_) {
    if (id.type == type && slot.AwaitsList() && slot.state == State::kIdle && slot.confirmed <= time)
      Enqueue(slot, Priority::kRoutine);
  }
}

void Poller::CompareUnread(Slot& slot, const azure::ListItem& item, TimePoint sent) {
  if (slot.state != State::kIdle) return;
  const bool first = slot.AwaitsList();
  if (!item.enabled || item.created != slot.newest_created || item.updated != slot.extras().expected_update ||
      (!first && item.stamp != slot.stamp))
    return Enqueue(slot, Priority::kChange);
  if (slot.confirmed < slot.settles || slot.awaits_version()) return;
  slot.stamp = item.stamp;
  slot.hinted = sent;
  const Duration interval = slot.PollInterval();
  // The sweep waits until the restart's own reads are likely to be over.
  Schedule(slot, std::max(PollBehindList(slot, interval), slot.confirmed + PatienceFor(slot)));
  if (!first) return;
  vault_->ScanOf(slot.id().type).Consider(interval);
  health_->OnSuccess(slot);
  slot.Notify(true);
}

void Poller::OnListed(api::ObjectType type, const azure::ListItem& item, TimePoint sent) {
  const auto found = slots_.find({type, item.name});
  if (found == slots_.end()) return;
  Slot& slot = found->second;
  if (slot.unread) return CompareUnread(slot, item, sent);
  const Duration interval = slot.PollInterval();
  const bool only_polls =
      slot.state == State::kIdle || (slot.state == State::kQueued && slot.turn.priority == Priority::kPoll);
  // Whatever is failing, in doubt or about to be read keeps its own pace.
  if (!only_polls || interval == Duration::zero() || !slot.object || slot.error || slot.doubts()) return;
  if (slot.confirmed >= sent) return;

  if (item.stamp != slot.stamp) return Enqueue(slot, Priority::kChange);
  if (!slot.IsSettled() || interval >= kSweepPeriod) return;
  slot.hinted = sent;
  if (const TimePoint due = PollBehindList(slot, interval); due > loop_.Now()) Schedule(slot, due);
}

bool Poller::MayList(api::ObjectType type) const {
  return (has_read_ || had_read_) && SignedIn() && loop_.Now() >= no_lists_until_[static_cast<size_t>(type)];
}

void Poller::OnListRefused(api::ObjectType type) {
  no_lists_until_[static_cast<size_t>(type)] = loop_.Now() + kSweepPeriod;
}

void Poller::Notice(const std::string& name, const std::string& version) {
  // A certificate comes with a secret and a key of its name.
  for (const auto type : {api::ObjectType::kSecret, api::ObjectType::kCertificate, api::ObjectType::kKey}) {
    const auto found = slots_.find({type, name});
    if (found == slots_.end()) continue;
    Slot& slot = found->second;
    if (slot.discovery == Slot::Discovery::kPoll && slot.object && slot.object->version == version) {
      // Those who wait for it to age would miss the time that an event promises.
      slot.discovery = Slot::Discovery::kAnnounced;
      slot.Notify(false);
    }
    const bool known = !version.empty() && (slot.Has({version}) || slot.extras().previous_version == version);
    if (known || slot.PollInterval() == Duration::zero()) continue;
    slot.settles = std::max(slot.settles, loop_.Now() + kSettlingTime);
    ReadUntil(slot, {.version = version, .max_attempts = version.empty() ? 1 : 4},
              std::max(loop_.Now(), slot.started + kNoticeGap));
  }
  // A new object may be one that `find` is after. Listing is dear, and many notices must not repeat it.
  const auto list = slots_.find({});
  if (list == slots_.end() || slots_.contains({api::ObjectType::kSecret, name})) return;
  const Duration interval = list->second.PollInterval();
  if (interval > Duration::zero())
    ScheduleBy(list->second,
               std::max(loop_.Now(), list->second.started + std::max(kNoticeGap, interval / 10)));
}

void Poller::OnGenerated(const std::string& name, const std::string& version) {
  const auto found = slots_.find({api::ObjectType::kSecret, name});
  if (found != slots_.end() && !found->second.Has({version}))
    ReadUntil(found->second, {.version = version, .max_attempts = 4}, loop_.Now());
}

void Poller::ReadUntil(Slot& slot, Slot::Announced announced, TimePoint when) {
  // The read under way may have been answered before the change.
  if (slot.state == State::kReading) ++announced.max_attempts;
  slot.MutableExtras().announced = std::move(announced);
  if (slot.state == State::kQueued && slot.turn.priority > Priority::kChange)
    Enqueue(slot, Priority::kChange);
  ScheduleBy(slot, when);
}

void Poller::RetryAnnounced(Slot& slot) {
  if (!slot.awaits_version()) return;
  Slot::Announced& announced = slot.MutableExtras().announced;
  if (slot.Has(announced) || ++announced.attempts == announced.max_attempts) {
    announced = {};
  } else if (!slot.error || slot.IsMissing()) {
    ScheduleBy(slot, loop_.Now() + kNoticeGap * (1 << (announced.attempts - 1)));
  }
}

}  // namespace kvsync::fetch
