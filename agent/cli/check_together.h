#pragma once

#include <vector>

#include "api/variables.h"
#include "cli/manifest_paths.h"

namespace kvsync::cli {

// A resource or a class that has passed CheckAlone.
struct CheckedResource {
  const ManifestFile* file;
  std::string title;  // "Kind/name", with any variables as they were written
  api::Variables::Filled filled;
};

// A fault that shows only beside other resources.
struct Conflict {
  size_t resource = 0;  // an index into those checked
  bool certain = true;  // if not, it is a warning
  Error error;
};

// What is wrong between resources: two that write one Secret, a read that a ClusterKeyVault does not allow,
// and a vaultRef that is nearly a vault's name. What is not among them may be in the cluster. Resources with
// an open choice are passed over.
std::vector<Conflict> CheckTogether(const std::vector<CheckedResource>& resources);

}  // namespace kvsync::cli
