#pragma once

#include <optional>

#include "outputs/secret/judge.h"

// Where the Secret of an ExternalSecret is judged by the operator's rules. Each takes a Case with
// ExternalTerms.
namespace kvsync::outputs {

// The verdict, if the policies leave nothing to compare.
Awaited<Verdict> JudgeByPolicies(const Case& given);

// The desire, less the changes that would be for nothing: a new salt for the same password, and a label or an
// annotation that another writer of a shared Secret has set otherwise.
Desired WithoutNeedlessChanges(const Case& given);

}  // namespace kvsync::outputs
