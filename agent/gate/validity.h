#pragma once

#include <limits>
#include <string>

#include "base/clock.h"

namespace kvsync::gate {

// How far the clocks of the issuer, the vault and this machine may differ.
inline constexpr UnixSeconds kClockAllowance = 300;

// When a vault object or a certificate may be used.
struct Validity {
  static constexpr UnixSeconds kAlways = 0;
  static constexpr UnixSeconds kForever = std::numeric_limits<UnixSeconds>::max() / 2;

  bool Begun(UnixSeconds now) const { return from <= now + kClockAllowance; }
  bool Holds(UnixSeconds now) const { return Begun(now) && now <= until + kClockAllowance; }

  // Ends a sentence about something that is not valid at `now`.
  std::string Fault(UnixSeconds now) const {
    return Begun(now) ? "expired at " + FormatTimestamp(until)
                      : "is not yet valid: it starts at " + FormatTimestamp(from);
  }

  // The next second at which Holds gives another answer, or kForever.
  UnixSeconds NextChange(UnixSeconds now) const {
    if (!Begun(now)) return from - kClockAllowance;
    return Holds(now) && until < kForever ? until + kClockAllowance + 1 : kForever;
  }

  UnixSeconds from = kAlways;
  UnixSeconds until = kForever;
};

}  // namespace kvsync::gate
