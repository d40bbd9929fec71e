// The part of Subscription that keeps a node at the versions that the controller has recorded, so that the
// vault's load does not grow with the number of nodes. Values still come only from the node's own reads.

#include <algorithm>

#include "fetch/subscription.h"

namespace kvsync::fetch {
namespace {

Slot::Announced Recorded(const Record& record, const SlotRef& ref) {
  const azure::ObjectId& id = ref.slot->id();
  const api::ObjectVersion* recorded =
      api::FindDelivered(*record.versions, ref.poller->source()->host, id.type, id.name);
  // With the waits between them, seven attempts outlast a replica's lag.
  if (recorded != nullptr) return {recorded->version, recorded->created, 0, 7};
  return {.max_attempts = 2};
}

bool Matches(const Record& record, const SlotRef& ref) {
  const Slot& slot = *ref.slot;
  return !slot.MayRotate() || Recorded(record, ref).version == (slot.object ? slot.object->version : "");
}

}  // namespace

void Subscription::CatchUp() const {
  std::vector<SlotRef> behind = AllSlots();
  std::erase_if(behind, [&](const SlotRef& ref) {
    return !ref.slot->MayRotate() || ref.slot->Has(Recorded(*record_, ref));
  });
  const Duration spread = std::min<Duration>(kSpread * behind.size(), plan_.spec->refresh_interval);
  const Duration delay = std::chrono::duration_cast<Duration>(spread * (given_ ? cache_.jitter() : 0));
  const TimePoint when = cache_.loop().Now() + delay;
  for (const SlotRef& ref : behind) ref.poller->ReadUntil(*ref.slot, Recorded(*record_, ref), when);
}

Subscription::Match Subscription::CompareWithRecord() const {
  if (!record_) return Match::kDifferent;
  Match match = Match::kSame;
  for (const SlotRef& ref : AllSlots()) {
    if (Matches(*record_, ref)) continue;
    const Slot& slot = *ref.slot;
    if (slot.error && !slot.IsMissing()) return Match::kDifferent;
    if (match != Match::kCatchingUp) match = slot.awaits_version() ? Match::kCatchingUp : Match::kDifferent;
  }
  return match;
}

// A record outlives a controller that has died, so it counts for no longer than until the sweep.
void Subscription::MarkCurrent() const {
  if (!record_ || !record_->current) return;
  for (const SlotRef& ref : AllSlots()) {
    Slot& slot = *ref.slot;
    if (slot.HasValue() && !slot.error && Matches(*record_, ref))
      slot.hinted = std::min(cache_.loop().Now(), slot.confirmed + kSweepPeriod);
  }
}

}  // namespace kvsync::fetch
