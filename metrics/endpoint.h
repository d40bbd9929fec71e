#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/loop.h"
#include "base/result.h"
#include "metrics/metrics.h"

namespace kvsync::metrics {

// Serves /metrics, /healthz and /readyz from a thread of its own. Each answer is worked out on the engine
// thread, so /healthz fails when that is stuck, and never because Azure or the API server is away.
class Endpoint {
 public:
  // `address` is HOST:PORT, where an empty HOST means every address of both families. The engine counts as
  // stuck after `patience`. Destroy the endpoint on the engine thread, or while the engine is not running.
  static Result<std::unique_ptr<Endpoint>> Open(const std::string& address, Loop& loop, Metrics& metrics,
                                                std::function<bool()> ready,
                                                Duration patience = std::chrono::seconds(4));
  virtual ~Endpoint() = default;

  virtual int port() const = 0;
};

}  // namespace kvsync::metrics
