#include "restart/rollout_limiter.h"

namespace kvsync::restart {

void RolloutLimiter::Open() {
  open_ = true;
  AdmitSoon();
}

Handle RolloutLimiter::Occupy() {
  ++occupied_;
  return Handle([this] {
    --occupied_;
    AdmitSoon();
  });
}

Handle RolloutLimiter::Wait(std::function<bool()> has_slot, Task admit) {
  queue_.emplace(++last_ticket_, Waiter{std::move(has_slot), std::move(admit)});
  AdmitSoon();
  return Handle([this, ticket = last_ticket_] {
    if (queue_.erase(ticket) != 0) AdmitSoon();
  });
}

void RolloutLimiter::AdmitSoon() {
  admitting_ = loop_.After({}, [this] {
    while (open_ && !queue_.empty() && (occupied_ < count_ || queue_.begin()->second.has_slot())) {
      queue_.extract(queue_.begin()).mapped().admit();
    }
  });
}

}  // namespace kvsync::restart
