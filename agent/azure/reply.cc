#include "azure/reply.h"

#include <algorithm>

#include "api/schema.h"
#include "base/json.h"

namespace kvsync::azure {

Value BodyOf(const http::Response& response) { return ParseJson(response.body.Reveal()).value_or(Value()); }

std::optional<UnixSeconds> DateOf(const http::Response& response) {
  const auto date = response.headers.find("date");
  return date == response.headers.end() ? std::nullopt : ParseTimestamp(date->second, kHttpDate);
}

std::string DescribeStatus(int status, const std::vector<std::string>& codes) {
  std::string text = fmt::format("HTTP {}", status);
  char separator = ' ';
  for (const std::string& code : codes) {
    if (!api::MatchesPattern(code, "^[A-Za-z_]{1,48}$")) continue;
    text.append(1, std::exchange(separator, '/')).append(code);
  }
  return text;
}

std::optional<Token> TokenOf(const Value& bearer, std::optional<int64_t> seconds_left) {
  constexpr int64_t kLongest = int64_t{48} * 3600;
  // It has to fit in a header.
  if (!api::MatchesPattern(bearer.text(), "^[!-~]+$") || seconds_left.value_or(0) <= 0) return std::nullopt;
  return Token{SecretBytes(bearer.text()), std::chrono::seconds(std::min(*seconds_left, kLongest))};
}

Duration LongestBackoff(const Error& error, Duration usual) {
  return error.reason == Reason::kFirewallBlocked ? std::min<Duration>(usual, std::chrono::seconds(20))
                                                  : usual;
}

std::optional<int64_t> SecondsUntil(std::optional<UnixSeconds> time, UnixSeconds now) {
  if (!time) return std::nullopt;
  return std::max(*time, now) - now;
}

}  // namespace kvsync::azure
