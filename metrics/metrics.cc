#include "metrics/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <array>

#include "base/listeners.h"

namespace kvsync::metrics {
namespace {

using Counters = prometheus::Family<prometheus::Counter>;
using Histograms = prometheus::Family<prometheus::Histogram>;
using Buckets = prometheus::Histogram::BucketBoundaries;

struct Definition {
  const char* name;
  const char* help;
};

// In the order of the Gauge enumeration.
constexpr std::array<Definition, 14> kGauges{{
    {"kvsync_resource_ready", "1 if the resource's Ready condition is true, else 0."},
    {"kvsync_resource_failure", "1 while the resource is not ready; the reason is a label."},
    {"kvsync_resource_suspended_timestamp_seconds", "When a suspended resource was suspended."},
    {"kvsync_outdated_workloads",
     "1 if a running pod of the workload has an older version of the vault object."},
    {"kvsync_last_success_timestamp_seconds", "When the resource was last known to match its vault."},
    {"kvsync_object_expiry_timestamp_seconds", "When a delivered vault object or certificate expires."},
    {"kvsync_cached_objects", "Vault reads that are cached or awaited, one for each identity and object."},
    {"kvsync_queue_depth", "Items of work that are waiting in a queue."},
    {"kvsync_rollouts_in_progress", "Rollouts that kvsync started and that have not finished."},
    {"kvsync_volumes", "Mounted volumes that are kept up to date."},
    {"kvsync_vault_budget_requests", "The current limit on requests to the vault in any 10 seconds."},
    {"kvsync_event_queue_up", "1 if the last request to the resource's event queue worked, else 0."},
    {"kvsync_leader", "1 if this controller holds the Lease, else 0."},
    {"kvsync_build_info", "Always 1; the version is a label."},
}};
static_assert(kGauges.size() == static_cast<size_t>(Gauge::kBuildInfo) + 1);

Buckets LatencyBuckets() { return {0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30}; }

Buckets MountBuckets() {
  Buckets buckets = LatencyBuckets();
  buckets.insert(buckets.end(), {60, 120});
  return buckets;
}

}  // namespace

struct Metrics::Families {
  Histograms& Histogram(const char* name, const char* help) {
    return prometheus::BuildHistogram().Name(name).Help(help).Register(registry);
  }
  Counters& Counter(const char* name, const char* help) {
    return prometheus::BuildCounter().Name(name).Help(help).Register(registry);
  }

  prometheus::Registry registry;
  Histograms& sync =
      Histogram("kvsync_sync_duration_seconds",
                "Time from noticing that a Secret needs work to the outcome, vault reads included.");
  Histograms& mount = Histogram("kvsync_mount_duration_seconds",
                                "Time taken to answer a request to fill a volume, including waits.");
  prometheus::Histogram& propagation =
      Histogram("kvsync_propagation_seconds", "Time from a version's creation in the vault to its delivery.")
          .Add({}, Buckets{1, 2, 5, 10, 30, 60, 90, 120, 300, 900, 3600});
  prometheus::Histogram& vault_latency =
      Histogram("kvsync_vault_request_duration_seconds", "Duration of requests to vaults.")
          .Add({}, LatencyBuckets());
  Counters& vault_requests = Counter("kvsync_vault_requests_total", "Requests to vaults.");
  Counters& token_requests = Counter("kvsync_token_requests_total", "Attempts to get an access token.");
  Counters& restarts = Counter("kvsync_restarts_total", "Rollouts started because a Secret changed.");
  Counters& notices = Counter("kvsync_event_notices_total", "Messages taken from event queues.");
  Counters& refused_lists =
      Counter("kvsync_refused_lists_total", "List requests that the API server forbade.");
  Listeners<const Report&> gauge_sources;
};

Metrics::Metrics(std::span<const std::string_view> backends) : families_(std::make_unique<Families>()) {
  // Present from the start, so that rate() sees the first sync, mount and notice.
  families_->sync.Add({{"result", "success"}}, LatencyBuckets());
  for (const std::string_view backend : backends)
    families_->mount.Add({{"backend", std::string(backend)}, {"result", "success"}}, MountBuckets());
  families_->notices.Add({{"result", "accepted"}});
}

Metrics::~Metrics() = default;

void Metrics::ObserveSync(std::string_view result, Duration duration) {
  families_->sync.Add({{"result", std::string(result)}}, LatencyBuckets()).Observe(Seconds(duration));
}

void Metrics::ObserveMount(std::string_view backend, std::string_view result, Duration duration) {
  families_->mount.Add({{"backend", std::string(backend)}, {"result", std::string(result)}}, MountBuckets())
      .Observe(Seconds(duration));
}

void Metrics::ObservePropagation(Duration duration) { families_->propagation.Observe(Seconds(duration)); }

void Metrics::ObserveVaultRequest(std::string_view vault, std::string_view operation, int code,
                                  Duration duration) {
  families_->vault_latency.Observe(Seconds(duration));
  families_->vault_requests
      .Add({{"vault", std::string(vault)},
            {"operation", std::string(operation)},
            {"code", code == 0 ? "none" : std::to_string(code)}})
      .Increment();
}

void Metrics::CountTokenRequest(std::string_view credential, std::string_view result) {
  families_->token_requests.Add({{"credential", std::string(credential)}, {"result", std::string(result)}})
      .Increment();
}

void Metrics::CountRestart(std::string_view kind) {
  families_->restarts.Add({{"kind", std::string(kind)}}).Increment();
}

void Metrics::CountNotice(std::string_view result) {
  families_->notices.Add({{"result", std::string(result)}}).Increment();
}

void Metrics::CountRefusedList(std::string_view ns) {
  families_->refused_lists.Add({{"namespace", std::string(ns)}}).Increment();
}

Handle Metrics::OnScrape(std::function<void(const Report&)> source) {
  return families_->gauge_sources.Add(std::move(source));
}

std::vector<prometheus::MetricFamily> Metrics::Collect() {
  std::vector<prometheus::MetricFamily> families = families_->registry.Collect();
  const size_t first_gauge = families.size();
  for (const Definition& gauge : kGauges) {
    families.push_back({gauge.name, gauge.help, prometheus::MetricType::Gauge});
  }
  families_->gauge_sources.Notify([&](Gauge gauge, const StringMap& labels, double value) {
    prometheus::ClientMetric& sample =
        families[first_gauge + static_cast<size_t>(gauge)].metric.emplace_back();
    for (const auto& [name, text] : labels) sample.label.push_back({name, text});
    sample.gauge.value = value;
  });
  std::erase_if(families, [](const prometheus::MetricFamily& family) { return family.metric.empty(); });
  return families;
}

}  // namespace kvsync::metrics
