#include "sync/expiries.h"

#include <algorithm>

namespace kvsync::sync {
namespace {

constexpr std::chrono::seconds kExpiryWarning = std::chrono::days(30);

std::vector<Delivery::Expiry> ExpiriesOf(const Deliveries& deliveries) {
  std::vector<Delivery::Expiry> expiries;
  for (const auto& [ns, delivery] : deliveries) {
    if (delivery.expiries() == expiries) continue;
    for (const Delivery::Expiry& expiry : delivery.expiries()) {
      if (std::ranges::find(expiries, expiry) == expiries.end()) expiries.push_back(expiry);
    }
  }
  return expiries;
}

}  // namespace

void ExpiryWarnings::Check(const outputs::Services& services, const Reporter& reporter,
                           const Deliveries& deliveries) {
  const UnixSeconds now = services.loop.WallNow();
  std::vector<Delivery::Expiry> near = ExpiriesOf(deliveries);
  std::erase_if(near,
                [now](const Delivery::Expiry& expiry) { return expiry.time > now + kExpiryWarning.count(); });
  for (const Delivery::Expiry& expiry : near) {
    if (std::ranges::find(warned_, expiry) != warned_.end()) continue;
    services.events.Warning(
        reporter.subject(), "ExpiringSoon",
        fmt::format("{} in vault {} {} at {}; renew it there", expiry.object, expiry.vault,
                    expiry.time <= now ? "expired" : "expires", FormatTimestamp(expiry.time)));
  }
  warned_ = std::move(near);
}

void ReportExpiries(const Reporter& reporter, const Deliveries& deliveries, const metrics::Report& report) {
  for (const auto& [ns, delivery] : deliveries) {
    // Several versions of one object may be in use; the first to expire counts.
    std::map<std::pair<std::string, std::string>, UnixSeconds> earliest;
    for (const Delivery::Expiry& expiry : delivery.expiries()) {
      UnixSeconds& time = earliest.try_emplace({expiry.vault, expiry.object}, expiry.time).first->second;
      time = std::min(time, expiry.time);
    }
    for (const auto& [object, time] : earliest) {
      StringMap labels = reporter.labels();
      labels["namespace"] = ns;
      labels.insert({{"vault", object.first}, {"object", object.second}});
      report(metrics::Gauge::kObjectExpiry, labels, static_cast<double>(time));
    }
  }
}

}  // namespace kvsync::sync
