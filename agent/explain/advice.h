#pragma once

#include "explain/diagnosis.h"
#include "explain/report.h"

// Looks a failure up in advice.yaml, by its reason and its cause.
namespace kvsync::explain {

Link BrokenLink(const Report& report);

// Never empty: where the table has nothing that applies, the fix is to read the agent's log.
std::vector<Fix> FixesFor(Cluster& cluster, const Report& report);

// What the names in advice.yaml stand for. An empty text means that the value is unknown.
struct AdviceValues {
  StringMap words;     // the report's facts, and what follows from them; not yet quoted
  StringMap commands;  // command lines or parts of one, already quoted
};

AdviceValues ValuesFor(Cluster& cluster, const Report& report);

// A part of ValuesFor, which has set the word `client`.
void AddIdentityValues(const Report& report, AdviceValues& values);

}  // namespace kvsync::explain
