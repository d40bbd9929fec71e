#pragma once

#include <string>
#include <vector>

#include "api/variables.h"
#include "cli/manifest_paths.h"

namespace kvsync::cli {

// A resource or a class that has passed CheckAlone, with no open choice.
struct SoundResource {
  const ManifestFile* file;
  api::Variables::Filled filled;
};

struct Discord {
  size_t resource = 0;  // an index into those checked
  bool certain = true;  // if not, it is a warning
  std::string message;  // "line 7: spec.target.name: <problem>"
};

// What is wrong between resources: two that write one Secret, a read that a ClusterKeyVault does not allow,
// and a vaultRef that is nearly a vault's name. What is not among them may be in the cluster.
std::vector<Discord> CheckTogether(const std::vector<SoundResource>& resources);

}  // namespace kvsync::cli
