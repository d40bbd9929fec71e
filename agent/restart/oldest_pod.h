#pragma once

#include "restart/context.h"
#include "restart/workload.h"

namespace kvsync::restart {

// Finds when the oldest of a workload's running or pending pods was made. Gives nothing if it has none, or if
// pods may not be listed. Other failures are retried for ever.
Handle FindOldestPod(const Context& context, const Workload& workload,
                     const std::function<void(std::optional<UnixSeconds>)>& done);

}  // namespace kvsync::restart
