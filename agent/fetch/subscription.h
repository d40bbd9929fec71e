#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "api/plan.h"
#include "fetch/cache.h"
#include "fetch/consistency.h"
#include "fetch/follower.h"

namespace kvsync::fetch {

struct Demand {
  enum class Mode : uint8_t {
    kCached,  // a read from within the refresh interval will do
    kFresh,   // only reads that start from now on
    kReplay,  // the delivered versions again, rather than the latest
  };

  Mode mode = Mode::kCached;
  // What this consumer was last given. May be null.
  std::shared_ptr<const api::Versions> delivered;
  // Whether the same spec selected those. Losing the right to one of them is then a failure, not a deletion.
  bool same_spec = false;
  // Whether it only checks what an earlier process delivered, and so gives way to new and edited consumers.
  bool routine = false;
  // Its namespace. Namespaces take turns.
  std::string_view tenant;
  Record record;  // see Subscription::Follow
  // The spec that `delivered` was for, if it is known. A replay reads the entries that differ from it again.
  std::shared_ptr<const api::SecretSpec> delivered_spec;
};

// Whether the failure takes away the right to what was read before.
bool IsRefusal(const Error& error);

// With neither objects nor an error, reads are still under way. With both, the objects are the last good
// ones of an unreachable vault.
struct Snapshot {
  std::optional<api::Fetched> objects;
  std::optional<Error> error;
};

// Keeps a Plan's objects in the cache, and says when they change. It holds no thread, timer or request of its
// own. With a refresh interval of zero it lets go of the cache once it has a complete set.
class Subscription {
 public:
  static constexpr size_t kMaxFound = 1000;

  // `on_change` must only schedule a call to Current.
  Subscription(Cache& cache, api::Plan plan, const Demand& demand, Task on_change);
  Subscription(const Subscription&) = delete;
  Subscription& operator=(const Subscription&) = delete;
  ~Subscription();

  // Asks for whatever is missing, and gives all of the Plan's objects or none.
  Snapshot Current();
  // While the record has versions, reads what differs from it, and otherwise polls only hourly.
  void Follow(const Record& record);
  // From now on only keeps what has been read in the cache, for others. Current must not be called again.
  void Rest();

  // Why `find` has let go of secrets since the last call, by their names: "is disabled", for example.
  StringMap TakeAbsences();

  const api::Plan& plan() const { return plan_; }
  // When the oldest of the objects was last known to be current. Meaningful while Current gives objects.
  TimePoint confirmed() const;

 private:
  // What one entry of the spec holds.
  struct Holding {
    std::shared_ptr<Lane> lane;
    Slot* slot = nullptr;      // the object, or the list for `find`; null if a replay needs neither
    Slot* versions = nullptr;  // the list for a history
    std::vector<Slot*> found;  // sorted by name, or a history's earlier versions
  };
  struct Gathering;

  void Hold(size_t index, const Demand& demand);
  Slot& Join(size_t index, azure::ObjectId id, const api::Versions* delivered = nullptr, bool replay = false);
  void Release();
  std::vector<Held> Holds() const;
  // Withholds the objects while some must be read again to be sure that they belong together.
  void CheckConsistency(Gathering& gathering);
  bool MayRead(const api::ObjectVersion& object) const;
  // Whether the slot has an answer that is recent enough; if not, asks for one.
  bool Answered(Lane& lane, Slot& slot, Gathering& gathering) const;
  void Ask(Lane& lane, Slot& slot, TimePoint not_before, Gathering& gathering) const;
  // Likewise, for an answer that is no older than `other`'s.
  bool CaughtUp(Lane& lane, Slot& slot, const Slot& other, Gathering& gathering) const;
  bool Usable(const Slot& slot, size_t index, Gathering& gathering) const;
  void GatherNamed(size_t index, Gathering& gathering);
  void GatherFound(size_t index, Gathering& gathering);
  void GatherHistory(size_t index, Gathering& gathering);

  Cache& cache_;
  const api::Plan plan_;
  const TimePoint since_;
  const Demand::Mode mode_;
  Priority priority_;
  bool given_ = false;  // Current has given objects
  Consistency consistency_;
  std::unique_ptr<const Error> withheld_;
  std::unique_ptr<StringMap> absences_;  // may be null
  Reader reader_;
  std::unique_ptr<Follower> follower_;  // may be null
  std::vector<Holding> holdings_;
  std::optional<api::Fetched> final_;
};

}  // namespace kvsync::fetch
