#pragma once

#include "explain/report.h"

namespace kvsync::explain {

// What the names in advice.yaml stand for. An empty text means that the value is unknown.
struct AdviceValues {
  StringMap words;     // the report's facts, and what follows from them; not yet quoted
  StringMap commands;  // command lines or parts of one, already quoted
};

AdviceValues ValuesFor(Cluster& cluster, const Report& report);

}  // namespace kvsync::explain
