#include <algorithm>
#include <charconv>
#include <ctime>
#include <optional>

#include "base/text.h"
#include "http/transport.h"

namespace kvsync::http {
namespace {

// A mistaken header must not park a vault for days.
constexpr int64_t kLongestWaitSeconds = 3600;

}  // namespace

Duration Response::RetryAfter() const {
  const auto header = [this](std::string_view name) {
    const auto found = headers.find(name);
    return std::string(found == headers.end() ? "" : Trim(found->second));
  };
  const std::string text = header("retry-after");
  int64_t seconds = 0;
  if (const std::optional<UnixSeconds> until = ParseTimestamp(text, kHttpDate)) {
    // By the server's own clock, in case ours differs.
    seconds = *until - ParseTimestamp(header("date"), kHttpDate).value_or(std::time(nullptr));
  } else if (text.find_first_not_of("0123456789.") == std::string::npos &&
             std::from_chars(text.data(), text.data() + text.size(), seconds).ec ==
                 std::errc::result_out_of_range) {
    seconds = kLongestWaitSeconds;
  }
  return std::chrono::seconds(std::clamp<int64_t>(seconds, 0, kLongestWaitSeconds));
}

}  // namespace kvsync::http
