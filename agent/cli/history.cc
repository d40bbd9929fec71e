#include "api/history.h"

#include "base/json.h"
#include "base/text.h"
#include "cli/on_resource.h"
#include "cli/print.h"

namespace kvsync::cli {
namespace {

std::string WithTrack(const api::ObjectVersion& object) {
  if (object.track == api::Track::kLatest) return object.name;
  return fmt::format("{} ({})", object.name, api::kTrackNames[static_cast<size_t>(object.track)]);
}

std::string HistoryTable(const api::PastDeliveries& history) {
  std::vector<std::vector<std::string>> rows{{"TIME", "REVISION", "TRIGGER", "OBJECT", "FROM", "TO", "KEYS"}};
  for (const api::PastDelivery& delivery : history) {
    const size_t first = rows.size();
    const auto add = [&](const std::string& object, const std::string& from, const std::string& to) {
      rows.push_back({FormatTimestamp(delivery.time), delivery.revision,
                      std::string(api::PastDelivery::kTriggerNames[static_cast<size_t>(delivery.trigger)]),
                      object, from, to, ""});
    };
    for (const api::ObjectVersion& came : *delivery.versions) {
      const api::ObjectVersion* went = api::FindRole(delivery.replaced, came);
      add(WithTrack(came), went != nullptr ? went->version : "", came.version);
    }
    for (const api::ObjectVersion& went : delivery.replaced) {
      if (api::FindRole(*delivery.versions, went) == nullptr) add(WithTrack(went), went.version, "");
    }
    if (delivery.truncated || rows.size() == first) add(delivery.truncated ? "(more)" : "", "", "");
    if (delivery.keys) rows[first].back() = delivery.keys->empty() ? "(none)" : Join(*delivery.keys, ",");
  }
  return AsTable(rows);
}

}  // namespace

int RunHistory(const ResourceFlags& flags) {
  return OnResource(flags, false, [&flags](const GivenResource& resource) -> Result<std::string> {
    const api::PastDeliveries history = api::HistoryFromValue(resource.object["status"]["history"]);
    if (flags.output == "json")
      return ToJson(Value::Object({{"history", api::HistoryToValue(history)}})) + "\n";
    return history.empty() ? Printable(resource.Title()) + " has delivered nothing yet.\n"
                           : HistoryTable(history);
  });
}

}  // namespace kvsync::cli
