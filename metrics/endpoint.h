#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/loop.h"
#include "base/result.h"
#include "metrics/http_server.h"
#include "metrics/metrics.h"

namespace kvsync::metrics {

// Serves /metrics, /healthz and /readyz from a thread of its own. Each answer is worked out on the engine
// thread, so /healthz fails when that thread has been stuck for `patience`, and never because Azure or the
// API server is away. Destroy the server on the engine thread, or while the engine is not running.
Result<std::unique_ptr<HttpServer>> OpenEndpoint(const std::string& address, Loop& loop, Metrics& metrics,
                                                 std::function<bool()> ready,
                                                 Duration patience = std::chrono::seconds(4));

}  // namespace kvsync::metrics
