#pragma once

#include <vector>

#include "api/variables.h"
#include "base/result.h"
#include "cli/manifest_files.h"
#include "plan/policy.h"

namespace kvsync::cli {

// What `validate` knows of the controller's settings.
struct KnownSettings {
  plan::Policy policy;
  bool given = false;  // if not, the policy has the defaults, and any node identity may be permitted
};

// The faults that the API server or the controller is sure to find in one of our resources, or in a
// class; else its warnings. Each has a line and a field.
Result<std::vector<Error>> CheckAlone(const api::Variables::Filled& resource, const KnownSettings& settings);

// Whether a variable picks among a field's choices, so that only the resource's schema can be checked.
bool HasOpenChoice(const api::Variables::Filled& resource);

// A resource or a class that has been through CheckAlone.
struct CheckedResource {
  const ManifestFile* file;
  std::string title;  // "Kind/name", with any variables as they were written
  api::Variables::Filled filled;
  bool faulty = false;
};

// A fault that shows only beside other resources.
struct Conflict {
  size_t resource = 0;  // an index into those checked
  bool certain = true;  // if not, it is a warning
  Error error;
};

// What is wrong between resources: two that write one Secret or object, a read or a write that a
// ClusterKeyVault does not allow, and a vaultRef that is nearly a vault's name. What is not among them may be
// in the cluster. Resources with an open choice are passed over, and of a faulty one only the reads are
// checked.
std::vector<Conflict> CheckTogether(const std::vector<CheckedResource>& resources);

}  // namespace kvsync::cli
