#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "api/plan.h"
#include "base/trigger.h"
#include "fetch/cache.h"
#include "fetch/choice.h"
#include "fetch/consistency.h"
#include "fetch/failed_reads.h"
#include "fetch/record.h"

namespace kvsync::fetch {

// How a Subscription starts.
struct ReadOptions {
  enum class Mode : uint8_t {
    kCached,  // a read from within the refresh interval will do
    kFresh,   // only reads that start from now on
    kReplay,  // the delivered versions again, rather than the latest
  };

  Mode mode = Mode::kCached;
  // The versions that this consumer was last given; may be null.
  std::shared_ptr<const api::Versions> delivered;
  // Whether the same spec selected `delivered`. Losing the right to one is then a failure, not a deletion.
  bool same_spec = false;
  // Whether the reads only check an earlier process's delivery, and so give way to new and edited consumers.
  bool routine = false;
  // The consumer's namespace. Namespaces take turns.
  std::string_view tenant;
  Record record;  // see Subscription::Follow
  // The spec that `delivered` was for, if it is known. A replay reads the entries that differ from it again.
  std::shared_ptr<const api::SecretSpec> delivered_spec;
  Hold hold;
  // Set if the consumer goes on from a subscription that began then. What that one has read will do.
  std::optional<TimePoint> continues;
};

// Whether the failure takes away the right to what was read before.
bool IsRefusal(const Error& error);

// What a subscription has at one moment. An empty snapshot means that reads are still under way. A snapshot
// with objects and an error holds the last good objects of a vault that is now unreachable.
struct Snapshot {
  std::optional<api::Fetched> objects;
  std::optional<Error> error;
  UnixSeconds newer_at = 0;  // when a version is due that waits for its age or its nbf; 0 if none waits
  bool partial = false;      // there is an error, and reads that are under way may add to it
};

// Keeps a Plan's objects in the cache, and says when they change. It holds no thread or request of its own.
// With a refresh interval of zero it lets go of the cache once it has a complete set.
class Subscription {
 public:
  static constexpr size_t kMaxFound = 1000;
  // The time over which nodes spread each read after a rotation. A thousand then use half of a vault's limit.
  static constexpr Duration kSpread = std::chrono::seconds(5);

  // `on_change` must only schedule a call to Current.
  Subscription(Cache& cache, api::Plan plan, const ReadOptions& options, Task on_change);
  Subscription(const Subscription&) = delete;
  Subscription& operator=(const Subscription&) = delete;
  ~Subscription();

  // Asks for whatever is missing, and gives all of the Plan's objects or none. `delivered` is what the
  // consumer has now, to which minAge does not apply; it is null before a first delivery.
  Snapshot Current(const api::Versions* delivered = nullptr);
  // While the record has versions, reads what differs from it, and otherwise polls only hourly.
  void Follow(const Record& record);
  // Stops reading, but keeps what has been read in the cache for others. Current must not be called again.
  void Pause();

  // Why `find` has let go of secrets since the last call, by their names: "is disabled", for example.
  StringMap TakeAbsences();

  // Whether the vault has said that this entry's object has no version at all.
  bool IsAbsent(size_t index) const;

  const api::Plan& plan() const { return plan_; }
  TimePoint since() const { return since_; }
  const Hold& hold() const;
  // When the oldest of the objects was last known to be current. Meaningful while Current gives objects.
  TimePoint confirmed() const;

 private:
  // The slots that one entry of the spec has joined.
  struct EntrySlots {
    std::shared_ptr<Poller> poller;
    Slot* slot = nullptr;      // the object, or the list for `find`; null if a replay needs neither
    Slot* versions = nullptr;  // the list for a history
    std::vector<Slot*> found;  // sorted by name, or a history's earlier versions
  };
  // The state of one call of Current, from which its Snapshot is made.
  struct Draft {
    // Adds a failed read. It becomes the gravest if it is the first, or the first refusal.
    void Note(FailedRead read);
    const Error* failure() const { return gravest ? &failed[*gravest].error : nullptr; }

    api::Fetched objects;
    bool recorded =
        false;  // the controller has delivered the very versions that are held, so they go together
    const api::Versions* delivered = nullptr;
    bool waiting = false;
    std::vector<FailedRead> failed;    // in the order of the entries
    std::optional<size_t> gravest;     // the one of those that decides what is done next
    std::optional<FailedRead> outage;  // behind a stale value
    Maturity maturity;
    UnixSeconds changes_at = kNever;
    UnixSeconds newer_at = kNever;
  };

  // What only subscriptions have that hold or choose versions.
  struct Selection {
    struct Joined {
      Poller* poller;
      bool used;  // by the call of Current that is under way
    };

    Selection(Loop& loop, const Reader& model);

    Hold hold;
    TimePoint first_read = TimePoint::min();  // nodes spread their reads of held versions
    Reader often;                             // polls at the refresh interval
    Reader seldom;                            // polls in the sweep
    std::map<std::pair<Slot*, Reader*>, Joined> joined;
    UnixSeconds changes_at = kNever;
    TimePoint date_reached = TimePoint::min();  // when the last such date was noticed
    Trigger timer;
  };

  enum class Match : uint8_t { kSame, kCatchingUp, kDifferent };

  void JoinEntry(size_t index, const ReadOptions& options);
  Slot& Join(size_t index, azure::ObjectId id, const api::Versions* delivered = nullptr, bool replay = false);
  void Release();
  std::vector<SlotRef> AllSlots() const;
  // Has the slots that differ from the record read again.
  void CatchUp() const;
  Match CompareWithRecord() const;
  // Counts the slots that match the record as current until now, if the record is current.
  void MarkCurrent() const;
  // Withholds the objects while some must be read again to be sure that they belong together.
  void CheckConsistency(Draft& draft);
  bool MayRead(const api::ObjectVersion& object) const;
  // Whether the slot has an answer that is recent enough; if not, asks for one.
  bool Answered(Poller& poller, Slot& slot, Draft& draft) const;
  void Ask(Poller& poller, Slot& slot, TimePoint not_before, Draft& draft) const;
  // Whether the slot has an answer that is no older than `other`'s; if not, asks for one.
  bool CaughtUp(Poller& poller, Slot& slot, const Slot& other, Draft& draft) const;
  // Likewise, whether it has one that is no older than `time`.
  bool ReadSince(Poller& poller, Slot& slot, TimePoint time, Draft& draft) const;
  // Whether the slot's value may be delivered. Its error, if it has one, is noted in the draft.
  bool Usable(const Slot& slot, size_t index, Draft& draft) const;
  void GatherNamed(size_t index, Draft& draft);
  // Adds these names to those that a `find` entry has found, and sorts them.
  void JoinListed(size_t index, const std::vector<std::string>& listed);
  void GatherFound(size_t index, Draft& draft);
  void GatherHistory(size_t index, Draft& draft);
  // Adds the object of a slot that has an answer, or the version that the entry selects in its place.
  void Take(size_t index, Slot& slot, Draft& draft);

  // subscription_selection.cc has the rest.
  const api::ObjectVersion* FindHeld(size_t index, const azure::ObjectId& id) const;
  bool IsHeld(size_t index, const Slot& slot) const;
  void BeginSelection(Draft& draft);
  void Select(size_t index, Slot& latest, Draft& draft);
  void SelectFromList(size_t index, Slot& latest, const api::ObjectVersion* delivered, Draft& draft);
  void TakeChosen(size_t index, Slot& slot, TimePoint not_before, Draft& draft);
  Slot& Use(Poller& poller, const azure::ObjectId& id, Reader& reader);
  void EndSelection(const Draft& draft);
  void LeaveSelected(bool all);

  Cache& cache_;
  const api::Plan plan_;
  const TimePoint since_;
  const ReadOptions::Mode mode_;
  Priority priority_;
  bool given_ = false;  // Current has given objects
  Consistency consistency_;
  std::unique_ptr<const Error> withheld_;  // set if a grant for a delivered secret has been withdrawn
  std::unique_ptr<StringMap> absences_;    // may be null
  std::unique_ptr<FailedReads> failed_;    // null unless a read has failed
  Reader reader_;
  std::unique_ptr<const Record> record_;  // null unless a record with versions is being followed
  std::vector<EntrySlots> joined_;
  std::unique_ptr<Selection> selection_;  // may be null
  std::optional<api::Fetched> final_;     // the objects, once the cache has been left
};

}  // namespace kvsync::fetch
