#pragma once

#include <string>

#include "canary/registry.h"
#include "restart/context.h"
#include "restart/decision.h"

namespace kvsync::restart {

// One workload's side of canaries: it shows the coordinators how the workload fares, and asks them for its
// turn.
class CanaryTurn {
 public:
  enum class Answer : uint8_t {
    kWait,
    kRoll,
    kLookAgain,  // the wait has ended, perhaps through a change of the data that has not been read yet
  };

  // `wake` must only schedule another call of Ask.
  CanaryTurn(const Context& context, Task wake) : context_(context), shown_{.wake = std::move(wake)} {}
  CanaryTurn(const CanaryTurn&) = delete;
  CanaryTurn& operator=(const CanaryTurn&) = delete;

  // Call it first, and whenever the workload's uses change.
  void Join(const Workload& workload);

  // Says that what was shown may be out of date, until the next Ask.
  void Doubt() { shown_.known = false; }

  // `due` says that nothing else keeps it from rolling, and `writable` that it is likely to take a new
  // template.
  Answer Ask(const Workload& workload, const Decision& decision, UnixSeconds rolled_at, bool due,
             bool writable);

  bool IsCanary() const { return joined_ && context_.options.canaries->IsCanary(shown_); }

 private:
  const Context& context_;
  canary::Workload shown_;
  std::string announced_;  // the canary that an Event has named
  Handle joined_;
};

}  // namespace kvsync::restart
