#pragma once

#include "explain/diagnosis.h"
#include "explain/scene.h"

namespace kvsync::explain {

// Whether an agent's Event with this reason tells of success or failure. Others, such as ExpiringSoon, leave
// the last verdict standing.
bool IsVerdict(std::string_view reason);

// Places a report on the chain: the links that it shows to hold, and the broken one with its fixes.
Diagnosis Diagnose(Cluster& cluster, const Scene& scene);

}  // namespace kvsync::explain
