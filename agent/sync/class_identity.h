#pragma once

#include <optional>
#include <string>

#include "sync/class_mounts.h"
#include "sync/source_loader.h"

namespace kvsync::sync {

// On a Secret whose class has no such annotation: the pod's credential, by name, for when no pod is left.
inline constexpr std::string_view kPodCredentialAnnotation = "kvsync.io/pod-credential";

std::string FormatPodCredential(const PodCredential& credential);
std::optional<PodCredential> ParsePodCredential(std::string_view text);

// Whom a class's Secrets are read as.
struct ClassIdentity {
  bool operator==(const ClassIdentity&) const = default;

  std::string account;  // from the annotation, which wins
  PodCredential pod;
};

// Completes the vault of a class in namespace `ns` with the identity's references, and admits it.
Result<api::VaultSpec> AdmitClassVault(api::VaultSpec vault, const ClassIdentity& identity,
                                       const std::string& ns, const plan::Policy& policy);

}  // namespace kvsync::sync
