#pragma once

#include <vector>

#include "api/variables.h"
#include "base/result.h"
#include "plan/policy.h"

namespace kvsync::cli {

// What `validate` knows of the controller's settings.
struct KnownSettings {
  plan::Policy policy;
  bool given = false;  // if not, the policy has the defaults, and any node identity may be permitted
};

// The first fault that the API server or the controller is sure to find in one of our resources, or in a
// class; else its warnings. Each has a line and a field.
Result<std::vector<Error>> CheckAlone(const api::Variables::Filled& resource, const KnownSettings& settings);

// Whether a variable picks among a field's choices, so that only the resource's schema can be checked.
bool HasOpenChoice(const api::Variables::Filled& resource);

}  // namespace kvsync::cli
