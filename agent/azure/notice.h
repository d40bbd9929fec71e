#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kvsync::azure {

// Event Grid's word that an object has a new version. Whoever can write to the queue can make one up, so it
// is only ever a reason to read. All is in lower case.
struct Notice {
  auto operator<=>(const Notice&) const = default;

  std::string vault;  // its name, which is the first label of its host
  std::string name;
  std::string version;  // empty if the event has none
};

inline constexpr size_t kMaxMessageBytes = size_t{64} << 10;  // the queue service's own limit
inline constexpr size_t kMaxEventsInMessage = 32;

// Reads a queue message: an event or an array of them, in the Event Grid or the CloudEvents schema, as JSON
// or base64 of it. Events of other types give no notice. Nothing if the message is over a limit, or has
// broken events and no notice. Takes any bytes.
std::optional<std::vector<Notice>> ParseNotices(std::string_view message);

// Whether the message is nothing but events of Key Vault, of any type. Takes any bytes.
bool IsFromKeyVault(std::string_view message);

}  // namespace kvsync::azure
