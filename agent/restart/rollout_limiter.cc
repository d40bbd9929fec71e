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

Handle RolloutLimiter::Wait(std::function<bool()> has_slot, Task admit, bool canary) {
  Queue& queue = canary ? canaries_ : queue_;
  queue.emplace(++last_ticket_, Waiter{std::move(has_slot), std::move(admit)});
  AdmitSoon();
  return Handle([this, &queue, ticket = last_ticket_] {
    if (queue.erase(ticket) != 0) AdmitSoon();
  });
}

void RolloutLimiter::AdmitSoon() {
  admitting_ = loop_.After({}, [this] {
    Admit(canaries_, 2 * count_);
    Admit(queue_, count_);
  });
}

void RolloutLimiter::Admit(Queue& queue, size_t slots) const {
  while (open_ && !queue.empty() && (occupied_ < slots || queue.begin()->second.has_slot())) {
    queue.extract(queue.begin()).mapped().admit();
  }
}

}  // namespace kvsync::restart
