#pragma once

#include "api/decode.h"
#include "kube/events.h"

// The kinds of object that describe what to deliver.
namespace kvsync::kube {

inline constexpr Type kKeyVault{api::kApiVersion, "KeyVault", "keyvaults"};
inline constexpr Type kClusterKeyVault{api::kApiVersion, "ClusterKeyVault", "clusterkeyvaults"};
inline constexpr Type kKeyVaultSecret{api::kApiVersion, "KeyVaultSecret", "keyvaultsecrets"};
inline constexpr Type kClusterKeyVaultSecret{api::kApiVersion, "ClusterKeyVaultSecret",
                                             "clusterkeyvaultsecrets"};
inline constexpr Type kProviderClass{"secrets-store.csi.x-k8s.io/v1", "SecretProviderClass",
                                     "secretproviderclasses"};

inline bool IsClusterScoped(const Type& type) {
  return type.kind == kClusterKeyVault.kind || type.kind == kClusterKeyVaultSecret.kind;
}

inline bool IsClass(const Subject& subject) { return subject.type.kind == kProviderClass.kind; }

}  // namespace kvsync::kube
