#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "azure/partial_list.h"
#include "azure/vault_client.h"
#include "fetch/budget.h"
#include "fetch/find.h"

namespace kvsync::fetch {

// Everything that is polled is read directly this often, whatever lists and records say.
inline constexpr Duration kSweepPeriod = std::chrono::hours(1);
// How long after a change a replica may lag, or another write share its stamp.
inline constexpr Duration kSettlingTime = std::chrono::minutes(1);

// A consumer of slots, as the cache sees it.
struct Reader {
  // How often it wants the latest versions checked; zero for never.
  Duration interval{};
  // This must only schedule work, since it runs in the middle of the cache's own.
  Task on_change;
  Tenant tenant = 0;
  // Whether it wants to hear of the next read even if that changes nothing.
  bool waiting = false;
  // Whether it only keeps what is there, and wants no read at all.
  bool paused = false;
  // Whether it polls named versions too, to learn when they are disabled. Otherwise those are read once.
  bool polls_versions = false;
};

// One place in the cache: what one identity has read of a vault object, of the list of its versions or, with
// an empty name, of the list of secrets. Slots are many, so the fields that few of them need are in Extras.
struct Slot {
  enum class State : uint8_t { kIdle, kQueued, kReading };
  // How the version that is held came to light.
  enum class Discovery : uint8_t {
    kFirstRead,  // nothing was known of the object before
    kPoll,       // it differs from what was read or delivered before
    kAnnounced,  // likewise, and a notice or a record has named it
  };

  // A version that an event or the controller has announced. Reads are repeated until they give it.
  struct Announced {
    std::string version;      // empty if the object is said to be gone
    UnixSeconds created = 0;  // zero if unknown
    int attempts = 0;
    int max_attempts = 0;
  };

  // A list of which some pages have been read.
  struct Paging {
    TimePoint began;
    azure::PartialList list;
    int failures = 0;  // of the next page, throttling aside
  };

  struct Extras {
    std::shared_ptr<const azure::Listing> listing;
    ListMatches matches;
    std::unique_ptr<Paging> paging;  // may be null
    std::string previous_version;
    std::string doubted_version;
    Announced announced;
    UnixSeconds expected_update = 0;  // see `unread`
    TimePoint gone_since =
        TimePoint::min();  // when it was last found disabled or missing, having been neither
  };

  // A request under way.
  struct InFlight {
    TimePoint sent;
    Handle permit;
    Handle request;
  };

  const azure::ObjectId& id() const { return *key; }
  bool IsList() const { return id().name.empty() || id().all_versions; }
  bool MayRotate() const { return !IsList() && id().version.empty(); }
  bool FailedWith(Reason reason) const { return error && error->reason == reason; }
  bool IsMissing() const { return FailedWith(Reason::kObjectNotFound); }
  bool IsBeingIssued() const;
  bool IsGone() const { return IsMissing() || FailedWith(Reason::kObjectDisabled); }
  TimePoint gone_since() const { return extras().gone_since; }
  bool HasValue() const { return object || listing(); }

  const std::shared_ptr<const azure::Listing>& listing() const { return extras().listing; }
  bool doubts() const { return !extras().doubted_version.empty(); }
  bool awaits_version() const { return extras().announced.attempts < extras().announced.max_attempts; }
  // When the value was last known to be current.
  TimePoint checked() const { return std::max(confirmed, hinted); }
  // Whether a list that shows the same stamp is reason enough to put off a poll.
  bool IsSettled() const {
    return (object || (unread && !AwaitsList())) && !error && !doubts() && !awaits_version() &&
           confirmed >= settles;
  }
  bool AwaitsList() const { return unread && hinted == TimePoint::min(); }

  const Extras& extras() const;
  Extras& MutableExtras();

  // Stores a successful read, and returns whether to believe it. Replicas lag, so a read that goes back in
  // time is believed only when the next one repeats it.
  bool Accept(azure::Read fresh, TimePoint sent, TimePoint now);
  // Declares that a version created at this time was delivered before, perhaps by an earlier process.
  void Expect(UnixSeconds created);
  // Returns whether to believe a read that found no such object, by the same rule as Accept.
  bool AcceptAbsence();
  void Evict();
  // Whether the slot holds that version or a newer one.
  bool Has(const Announced& announced) const;

  // The shortest interval that a reader asks for, or zero if none polls.
  Duration PollInterval() const;
  bool IsPolled() const {
    return id().version.empty() || std::ranges::any_of(readers, &Reader::polls_versions);
  }
  void Notify(bool changed) const;

  const azure::ObjectId* key = nullptr;  // the poller's

  // The last good value. It stays through an outage, but not through a refusal.
  api::ObjectPtr object;
  azure::Stamp stamp = 0;
  UnixSeconds newest_created = 0;
  // The last attempt's failure.
  std::shared_ptr<const Error> error;
  std::unique_ptr<Extras> rare;  // may be null

  // When the last attempt that has ended began and ended.
  TimePoint started = TimePoint::min();
  TimePoint finished = TimePoint::min();
  // The start of the last attempt that gave the value, or showed that there is none.
  TimePoint confirmed = TimePoint::min();
  // When a list or the controller last showed no difference.
  TimePoint hinted = TimePoint::min();
  // When the reply came that first gave the version.
  TimePoint arrived = TimePoint::min();
  // The latest time at which the version can have been created, going by the vault's timestamps.
  TimePoint created_by = TimePoint::min();
  // Reads before this are too close to a change to rule out another.
  TimePoint settles = TimePoint::min();

  std::vector<Reader*> readers;  // once for each time that they joined

  // The poller's bookkeeping.
  TimePoint due = TimePoint::max();  // when an idle slot is next read
  Turn turn;                         // from the last time that the slot was queued
  std::unique_ptr<InFlight> flight;  // set while the state is kReading
  uint16_t sweep_phase = 0;          // in seconds
  State state = State::kIdle;
  Discovery discovery = Discovery::kFirstRead;
  uint8_t failures = 0;
  bool read_again = false;
  bool blamed_on_token = false;
  // An earlier process delivered the object, and lists stand in for its first read. They must show
  // `newest_created` and Extras::expected_update. `confirmed` is then the time at which that began.
  bool unread = false;
};

}  // namespace kvsync::fetch
