#pragma once

#include "explain/diagnosis.h"
#include "explain/report.h"

// Looks a failure up in advice.yaml, by its reason and its cause.
namespace kvsync::explain {

Link BrokenLink(const Report& report);

// Never empty: where the table has nothing that applies, the fix is to read the agent's log.
std::vector<Fix> FixesFor(Cluster& cluster, const Report& report);

}  // namespace kvsync::explain
