#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/handle.h"
#include "base/value.h"

namespace prometheus {
struct MetricFamily;
}

namespace kvsync::metrics {

enum class Gauge : uint8_t {
  kResourceReady,
  kResourceFailure,
  kSuspendedSince,
  kOutdatedWorkload,
  kLastSuccess,
  kObjectExpiry,
  kCachedObjects,
  kQueueDepth,
  kRolloutsInProgress,
  kVolumes,
  kVaultBudget,
  kEventQueueUp,
  kLeader,
  kBuildInfo,
};

// Gauges are computed from live state at each scrape, so nothing is stored for them and none goes stale.
using Report = std::function<void(Gauge gauge, const StringMap& labels, double value)>;

// Every metric that kvsync has. Labels are names and fixed words, never free text. Engine thread only.
class Metrics {
 public:
  // The mount series of `backends` are present from the start.
  explicit Metrics(std::span<const std::string_view> backends = {});
  ~Metrics();

  // `result` is "success" or the failure's reason.
  void ObserveSync(std::string_view result, Duration duration);
  void ObserveMount(std::string_view backend, std::string_view result, Duration duration);
  void ObservePropagation(Duration duration);
  // `code` is the HTTP status, or 0 if there was no reply.
  void ObserveVaultRequest(std::string_view vault, std::string_view operation, int code, Duration duration);
  void CountTokenRequest(std::string_view credential, std::string_view result);
  void CountRestart(std::string_view kind);
  // `result` is "accepted", "ignored" or "malformed".
  void CountNotice(std::string_view result);
  // `ns` is empty for a list across the cluster.
  void CountRefusedList(std::string_view ns);

  Handle OnScrape(std::function<void(const Report&)> source);

  std::vector<prometheus::MetricFamily> Collect();

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace kvsync::metrics
