#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace kvsync {

using Duration = std::chrono::steady_clock::duration;
using TimePoint = std::chrono::steady_clock::time_point;
using UnixSeconds = int64_t;

// Bounds a time from outside to what a timestamp can show, which has four digits for the year.
inline UnixSeconds ClampTime(int64_t time) { return std::clamp<UnixSeconds>(time, 0, 253'402'300'799); }

// Reads whole hours, minutes, seconds and milliseconds as Go writes them: "90s", "1h30m".
std::optional<Duration> ParseDuration(std::string_view text);

// The format of HTTP's headers. The process stays in the C locale, so the names are English.
inline constexpr const char* kHttpDate = "%a, %d %b %E4Y %H:%M:%S GMT";

// Writes the time in UTC, by default as in RFC 3339. Formats are those of absl::FormatTime.
std::string FormatTimestamp(UnixSeconds time, const char* format = "%Y-%m-%dT%H:%M:%SZ");
// Reads a time, by default as in RFC 3339 with any offset. Fractions of a second are dropped.
std::optional<UnixSeconds> ParseTimestamp(std::string_view text,
                                          const char* format = "%E4Y-%m-%dT%H:%M:%E*S%Ez");

inline double Seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

}  // namespace kvsync
