#pragma once

#include <span>
#include <string>

#include "kube/cluster_config.h"

namespace kvsync::kube {

// The current context of these files, merged as kubectl merges them: the first to define a name wins, and a
// relative path starts from the file that holds it.
Result<ClusterConfig> LoadKubeconfig(std::span<const std::string> paths, Console console = {});

}  // namespace kvsync::kube
