#pragma once

#include <vector>

#include "cli/runtime.h"
#include "mount/file_objects.h"
#include "mount/volumes.h"

namespace kvsync::cli {

// Volumes that are described by manifests, with no API server, and read as the process's user.
struct LocalVolumes {
  LocalVolumes(Runtime& runtime, std::vector<Value> manifests);

  const plan::Policy policy;
  Vaults vaults;
  mount::FileObjects objects;
  mount::Services services;
  mount::Volumes volumes;
};

// The request that a kubelet would make for a KeyVaultSecret or a SecretProviderClass among the manifests.
Result<mount::VolumeRequest> RequestFor(const Value& described, const std::vector<Value>& manifests);

}  // namespace kvsync::cli
