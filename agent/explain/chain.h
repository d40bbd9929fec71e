#pragma once

#include "explain/diagnosis.h"
#include "explain/report.h"

namespace kvsync::explain {

// Places a report on the chain: the links that it shows to hold, and the broken one with its fixes.
Diagnosis Diagnose(Cluster& cluster, const Report& report);

}  // namespace kvsync::explain
