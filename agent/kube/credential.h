#pragma once

#include <optional>
#include <string>

#include "kube/cluster_config.h"

namespace kvsync::kube {

// What the agent signs in to the API server with.
struct Credential {
  SecretBytes token;
  std::string certificate_pem;  // replaces the configuration's
  SecretBytes key_pem;
  std::optional<UnixSeconds> expires;
};

// Runs the plugin or reads the token file, if there is one. Blocks, so the engine calls it through
// Loop::Compute.
Result<Credential> LoadCredential(const ClusterConfig& config);

}  // namespace kvsync::kube
