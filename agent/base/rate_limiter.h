#pragma once

#include <algorithm>
#include <map>
#include <string>

#include "base/clock.h"

namespace kvsync {

// Allows each key a burst, and then one more for each `spacing`.
struct RateLimiter {
  bool Allow(const std::string& key, TimePoint now) {
    if (now >= next_sweep) {
      std::erase_if(refilled_at, [now](const auto& entry) { return entry.second <= now; });
      next_sweep = now + spacing;
    }
    TimePoint& refilled = refilled_at[key];
    if (refilled + spacing > now + burst * spacing) return false;
    refilled = std::max(refilled, now) + spacing;
    return true;
  }

  int burst;
  Duration spacing;
  std::map<std::string, TimePoint> refilled_at;  // when each key's burst is whole again
  TimePoint next_sweep;
};

}  // namespace kvsync
