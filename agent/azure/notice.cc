#include "azure/notice.h"

#include <algorithm>
#include <span>

#include "api/schema.h"
#include "base/encoding.h"
#include "base/json.h"
#include "base/text.h"

namespace kvsync::azure {
namespace {

// The first of these that is there.
std::string Either(const Value& first, const Value& second) {
  return Lower((first.IsNull() ? second : first).text());
}

// Null unless the message is JSON, or base64 of it.
Value Decode(std::string_view message) {
  if (message.size() > kMaxMessageBytes) return {};
  // An object's braces are in no base64 alphabet, so neither form can be taken for the other.
  const std::optional<std::string> decoded = Base64Decode(message);
  return ParseJson(decoded ? std::string_view(*decoded) : message).value_or(Value());
}

std::span<const Value> EventsIn(const Value& json) {
  return json.IsArray() ? std::span(json.children()) : std::span(&json, 1);
}

std::string TypeOf(const Value& event) { return Either(event["eventType"], event["type"]); }

bool IsNewVersion(const std::string& type) {
  return api::MatchesPattern(type, R"(^microsoft\.keyvault\.(secret|key|certificate)newversioncreated$)");
}

std::optional<Notice> NoticeOf(const Value& event) {
  // The members of `data` are documented with either initial.
  const Value& data = event["data"];
  Notice notice{Either(data["VaultName"], data["vaultName"]), Either(data["ObjectName"], data["objectName"]),
                Either(data["Version"], data["version"])};
  if (notice.vault.empty()) {
    const std::string resource_id = Either(event["topic"], event["source"]);
    notice.vault = resource_id.substr(resource_id.rfind('/') + 1);
  }
  if (notice.name.empty()) notice.name = Lower(event["subject"].text());

  constexpr std::string_view kName = "^[-0-9a-z]{1,127}$";
  if (!api::MatchesPattern(notice.vault, kName) || !api::MatchesPattern(notice.name, kName) ||
      !api::MatchesPattern(notice.version, "^[0-9a-z]{0,64}$")) {
    return std::nullopt;
  }
  return notice;
}

}  // namespace

std::optional<std::vector<Notice>> ParseNotices(std::string_view message) {
  const Value json = Decode(message);
  const auto events = EventsIn(json);
  if (events.size() > kMaxEventsInMessage) return std::nullopt;

  std::vector<Notice> notices;
  bool broken = false;
  for (const Value& event : events) {
    const std::string type = TypeOf(event);
    broken |= type.empty();
    if (!IsNewVersion(type)) continue;
    std::optional<Notice> notice = NoticeOf(event);
    broken |= !notice;
    if (notice) notices.push_back(std::move(*notice));
  }
  if (broken && notices.empty()) return std::nullopt;
  return notices;
}

bool IsFromKeyVault(std::string_view message) {
  const Value json = Decode(message);
  const auto events = EventsIn(json);
  return !events.empty() && std::ranges::all_of(events, [](const Value& event) {
    return TypeOf(event).starts_with("microsoft.keyvault.");
  });
}

}  // namespace kvsync::azure
