#pragma once

#include <functional>
#include <optional>

#include "restart/workload.h"

namespace kvsync::restart {

// Finds when the oldest of a workload's running or pending pods was made. Gives nothing if it has none, or if
// pods may not be listed. Other failures are retried for ever.
Handle FindOldestPod(Loop& loop, kube::Client& client, const Workload& workload,
                     std::function<void(std::optional<UnixSeconds>)> done);

}  // namespace kvsync::restart
