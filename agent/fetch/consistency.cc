#include "fetch/consistency.h"

#include <algorithm>

namespace kvsync::fetch {
namespace {

using namespace std::chrono_literals;
using Discovery = Slot::Discovery;

// The start of the read that gave the slot's value, or showed that it has none.
TimePoint ReadAt(const Slot& slot) { return slot.object ? slot.confirmed : slot.started; }

// A change that we have seen happen counts from its arrival, since a replica may show it long after its
// creation, and a recovered version is old.
TimePoint VisibleBy(const Slot& slot) {
  return slot.discovery == Discovery::kFirstRead ? slot.created_by : slot.arrived;
}

TimePoint CompleteBy(const Slot& slot) {
  if (slot.discovery != Discovery::kPoll) return VisibleBy(slot);
  return std::max(slot.arrived, slot.created_by + Consistency::kWriteGap);
}

// Creation times are whole seconds, so a first read of objects that were only just written cannot be told
// from one that a rotation interrupted. It is believed if they were written together and read together.
bool CameTogether(const Slot& newer, const Slot& sibling) {
  return newer.discovery == Discovery::kFirstRead && newer.arrived < ReadAt(sibling) + 1s &&
         (!sibling.object || sibling.object->created + 1 >= newer.object->created);
}

}  // namespace

std::vector<Consistency::Reread> Consistency::Check(const std::vector<SlotRef>& slots, TimePoint now,
                                                    bool hurry) {
  TimePoint oldest_read = TimePoint::max();
  for (const auto& [poller, slot] : slots) {
    if (slot->MayRotate()) oldest_read = std::min(oldest_read, ReadAt(*slot));
  }
  std::multimap<TimePoint, const Slot*, std::greater<>> recent;
  bool cut_short = false;
  for (const auto& [poller, slot] : slots) {
    if (!slot->MayRotate() || !slot->object || slot->arrived <= accepted_) continue;
    if (CompleteBy(*slot) <= oldest_read) continue;
    const TimePoint not_before = Follow(*slot, now, hurry);
    cut_short |= not_before < CompleteBy(*slot);
    recent.emplace(not_before, slot);
  }

  std::vector<Reread> rereads;
  for (const SlotRef& ref : slots) {
    if (!ref.slot->MayRotate()) continue;
    for (const auto& [latest, newer] : recent) {
      if (latest <= ReadAt(*ref.slot)) break;
      if (newer == ref.slot || CameTogether(*newer, *ref.slot)) continue;
      // A sibling that is just as new has had its write, so there is none to wait for.
      const bool written = ref.slot->object && ref.slot->object->created >= newer->object->created;
      const TimePoint not_before = written ? std::min(latest, newer->arrived) : latest;
      if (not_before <= ReadAt(*ref.slot)) continue;
      rereads.push_back({ref, not_before});
      break;
    }
  }
  if (!rereads.empty()) return rereads;
  // The next check must not ask for what this one has gone without.
  if (cut_short) Accept(slots);
  delay_.reset();
  return {};
}

TimePoint Consistency::Follow(const Slot& slot, TimePoint now, bool hurry) {
  if (!delay_) delay_ = std::make_unique<Delay>(Delay{now});
  Change& change = delay_->changes[&slot];
  if (change.arrived != slot.arrived) {
    const bool overdue = delay_->versions >= kMaxVersions && now > delay_->since + kLongDelay;
    if (overdue || change.versions == kMaxVersionsOfOne) return change.not_before;
    ++delay_->versions;
    ++change.versions;
    change.arrived = slot.arrived;
    // Waiting for each version of an object that changes every second would never end.
    if (change.waited_for == TimePoint::min() && CompleteBy(slot) > now) change.waited_for = slot.arrived;
  }
  const bool waits = !hurry && (change.waited_for == slot.arrived || change.waited_for == TimePoint::min());
  change.not_before = waits ? CompleteBy(slot) : VisibleBy(slot);
  return change.not_before;
}

void Consistency::Accept(const std::vector<SlotRef>& slots) {
  for (const auto& [poller, slot] : slots) accepted_ = std::max(accepted_, slot->arrived);
  delay_.reset();
}

}  // namespace kvsync::fetch
