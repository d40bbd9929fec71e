#include "base/clock.h"

#include <absl/time/time.h>

namespace kvsync {

std::optional<Duration> ParseDuration(std::string_view text) {
  constexpr absl::Duration kLongest = absl::Hours(24 * 365 * 100);
  // Abseil would also take signs, fractions, smaller units and a bare "0".
  if (text.find_first_not_of("0123456789hms") != std::string_view::npos || text == "0") return std::nullopt;
  absl::Duration duration;
  if (!absl::ParseDuration({text.data(), text.size()}, &duration) || duration > kLongest) return std::nullopt;
  return absl::ToChronoNanoseconds(duration);
}

std::string FormatTimestamp(UnixSeconds time, const char* format) {
  return absl::FormatTime(format, absl::FromUnixSeconds(time), absl::UTCTimeZone());
}

std::optional<UnixSeconds> ParseTimestamp(std::string_view text, const char* format) {
  absl::Time time;
  // Abseil takes "infinite-future" and "infinite-past" in any format.
  if (text.find("infinite") != std::string_view::npos ||
      !absl::ParseTime(format, {text.data(), text.size()}, &time, nullptr))
    return std::nullopt;
  return absl::ToUnixSeconds(time);
}

}  // namespace kvsync
