#pragma once

#include "base/secret_bytes.h"
#include "canary/registry.h"
#include "kube/events.h"
#include "kube/tracker.h"
#include "metrics/metrics.h"
#include "restart/rollout_limiter.h"

namespace kvsync::restart {

// The back-off for the reads that restarts wait for.
inline constexpr Duration kFirstRetry = std::chrono::milliseconds(500);
inline constexpr Duration kLongestRetry = std::chrono::seconds(30);

struct Options {
  std::string own_namespace;  // where the digest key is kept
  size_t max_concurrent = 5;
  bool reloader_annotations = false;
  kube::ControllerScope scope;           // a workload belongs to the shard that its own labels select
  canary::Registry* canaries = nullptr;  // without it, no rollout waits for another
};

// What the parts of a Restarter share.
struct Context {
  Loop& loop;
  kube::Client& client;
  kube::Tracker& secret_tracker;
  kube::Events& events;
  metrics::Metrics& metrics;
  const Options options;
  const UnixSeconds started = loop.WallNow();
  RolloutLimiter rollouts{loop, options.max_concurrent};
  SecretBytes key;  // for digests; it is loaded when the first workload opts in
};

}  // namespace kvsync::restart
