#pragma once

#include <map>
#include <memory>
#include <vector>

#include "fetch/poller.h"

namespace kvsync::fetch {

// A slot, with the poller that reads it.
struct SlotRef {
  Poller* poller;
  Slot* slot;
};

// Keeps one subscription from giving an old user name beside a new password. A vault has no transactions, so
// a set of objects counts as consistent once each has been read after all the others' versions were created.
// The vault then held that very set at one moment.
class Consistency {
 public:
  // The two writes of a rotation are separate calls. So the siblings of a version that a poll has found are
  // read only when it is this old.
  static constexpr Duration kWriteGap = std::chrono::seconds(2);
  // So that busy objects starve nobody, one delivery follows only so many versions of each object, and once
  // it has been put off for kLongDelay, only so many in all.
  static constexpr int kMaxVersionsOfOne = 5;
  static constexpr int kMaxVersions = 32;
  static constexpr Duration kLongDelay = std::chrono::seconds(30);

  struct Reread {
    SlotRef ref;
    TimePoint not_before;  // may be in the future
  };

  // The reads that must still be made before these objects are given together. Each slot must have a value
  // or an error. `hurry` leaves out the wait for kWriteGap.
  std::vector<Reread> Check(const std::vector<SlotRef>& slots, TimePoint now, bool hurry);
  // Takes the versions that are held as belonging together.
  void Accept(const std::vector<SlotRef>& slots);
  // Says that a failure holds the delivery up, which must not use up the limits on busy objects.
  void NoteFailure() { delay_.reset(); }

 private:
  // What the pending delivery has seen of one object.
  struct Change {
    TimePoint arrived = TimePoint::min();     // of the last version that it follows
    TimePoint not_before = TimePoint::min();  // for reads of the siblings
    TimePoint waited_for = TimePoint::min();  // the arrival of the one version that kWriteGap has delayed
    int versions = 0;
  };
  struct Delay {
    TimePoint since;
    int versions = 0;
    std::map<const Slot*, Change> changes;
  };

  // Gives the time after which the slot's siblings must be read.
  TimePoint Follow(const Slot& slot, TimePoint now, bool hurry);

  TimePoint accepted_ = TimePoint::min();  // versions that had arrived by then need no check
  std::unique_ptr<Delay> delay_;           // null unless a delivery is being put off
};

}  // namespace kvsync::fetch
