#pragma once

#include <set>
#include <string>

#include "outputs/secret/judge.h"

// What a write does to the data that a Secret has.
namespace kvsync::outputs {

// Asks the gate whether the desired data may replace the Secret's. `surplus` is the keys that would go.
Result<> CheckReplacement(const Case& facts, const std::set<std::string, std::less<>>& surplus);

// Adds one write to `replaced`. `before` is null if that write made the Secret.
void NoteWrite(gate::Replaced& replaced, const kube::Subject& owner, const Desired& desired,
               const Value& before, const Value& after);

}  // namespace kvsync::outputs
