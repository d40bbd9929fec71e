#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string_view>

#include "base/result.h"
#include "base/trigger.h"

namespace kvsync::fetch {

// A first failure is waited out without telling anyone, if the next attempt comes within this.
inline constexpr Duration kQuietPause = std::chrono::seconds(2);

// Most pressing first.
enum class Priority : uint8_t {
  kNew,      // for a new or edited consumer
  kChange,   // for an object that has probably changed
  kScan,     // a page of a list that stands in for polls
  kRoutine,  // to check what an earlier process delivered
  kPoll,
};

// The hash of a namespace. Namespaces take turns.
using Tenant = uint32_t;
inline Tenant TenantOf(std::string_view ns) { return static_cast<Tenant>(std::hash<std::string_view>()(ns)); }

// A request's place in its vault's order.
struct Turn {
  auto operator<=>(const Turn&) const = default;

  Priority priority = Priority::kPoll;
  uint64_t round = 0;  // each tenant has one request in a round
};

// What all the readers of one vault may send it: so many requests in any ten seconds, as fast as a few
// connections carry them. A 429 pauses everything and cuts the allowance to half of recent use, from where
// it grows back.
class Budget {
 public:
  static constexpr Duration kWindow = std::chrono::seconds(10);
  // After this a request no longer counts towards the width, so that slow ones hold up no others.
  static constexpr Duration kPatience = std::chrono::milliseconds(250);

  struct Limits {
    size_t requests = 0;  // in a window
    size_t polls = 0;     // of those, scans and polls
    size_t width = 0;     // at a time
  };

  Budget(Loop& loop, Limits limits);

  Turn TurnFor(Priority priority, Tenant tenant);
  // Runs `send` when one request may go. Drop the Handle when that has ended.
  Handle Enter(Turn turn, Task send);

  void OnThrottled(std::shared_ptr<const Error> error);
  void OnAnswer();

  // Whether so many slow requests are open that a poller that has one should send no other.
  bool crowded() const { return open_ >= 2 * limits_.width; }
  size_t width() const { return limits_.width; }
  size_t allowance() const;
  // Whether a new Budget would allow just the same.
  bool AtRest() const;
  TimePoint paused_until() const { return paused_until_; }
  // Gives the cause of a pause that is long enough to report to those who wait, or else null.
  std::shared_ptr<const Error> LongPause() const;

 private:
  using Ticket = std::pair<Turn, uint64_t>;

  void Admit();
  // Gives a time in the past if a request of this priority may go now.
  TimePoint EarliestFor(Priority priority) const;

  Loop& loop_;
  const Limits limits_;

  std::map<Priority, uint64_t> current_round_;
  std::map<std::pair<Priority, Tenant>, uint64_t> last_round_;
  uint64_t last_ticket_ = 0;
  std::map<Ticket, Task> waiting_;

  size_t open_ = 0;
  // Each of these has its oldest request first.
  std::deque<TimePoint> sent_;
  std::deque<TimePoint> polled_;
  std::deque<std::pair<TimePoint, uint64_t>> running_;

  TimePoint paused_until_;
  int pauses_ = 0;  // with no answer between them
  std::shared_ptr<const Error> throttled_;
  size_t cut_to_;  // the allowance when the last pause ends

  Trigger admit_;
};

}  // namespace kvsync::fetch
