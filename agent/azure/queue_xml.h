#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The XML that Azure Queue Storage answers in. These functions take any bytes.
namespace kvsync::azure {

// The most that the service gives at once.
inline constexpr size_t kMaxQueueBatch = 32;

struct QueueMessage {
  std::string id;       // letters, digits and hyphens
  std::string receipt;  // empty only after a peek
  std::string text;
};

// Nothing unless this is a reply to Get Messages or, if `peeked`, to Peek Messages.
std::optional<std::vector<QueueMessage>> ParseQueueMessages(std::string_view xml, bool peeked = false);

// Empty unless this is an error reply.
std::string ParseQueueErrorCode(std::string_view xml);

}  // namespace kvsync::azure
