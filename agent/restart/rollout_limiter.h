#pragma once

#include <cstdint>
#include <functional>
#include <map>

#include "base/loop.h"

namespace kvsync::restart {

// Caps the rollouts that run at once, and queues the others. Each rollout occupies a slot. Must outlive its
// Handles.
class RolloutLimiter {
 public:
  RolloutLimiter(Loop& loop, size_t count) : loop_(loop), count_(count) {}

  // Nobody is admitted before this call, which says that all rollouts under way have been counted.
  void Open();

  // Counts a rollout until the Handle is dropped, whether or not there is room.
  Handle Occupy();

  // Calls `admit` in turn, once a slot is free or `has_slot` says that the caller still occupies one.
  // Canaries have a queue and as many slots again of their own, since untried data is in the Secret while
  // they wait.
  Handle Wait(std::function<bool()> has_slot, Task admit, bool canary);

  size_t occupied() const { return occupied_; }

 private:
  struct Waiter {
    std::function<bool()> has_slot;
    Task admit;
  };

  using Queue = std::map<uint64_t, Waiter>;

  void AdmitSoon();
  void Admit(Queue& queue, size_t slots) const;

  Loop& loop_;
  const size_t count_;
  size_t occupied_ = 0;
  bool open_ = false;
  uint64_t last_ticket_ = 0;
  Queue queue_;
  Queue canaries_;
  Handle admitting_;
};

}  // namespace kvsync::restart
