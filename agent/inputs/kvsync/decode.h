#pragma once

#include <memory>
#include <optional>

#include "api/decode.h"
#include "api/secret_spec.h"
#include "api/vault_spec.h"
#include "inputs/formats.h"

namespace kvsync::inputs {

struct SecretResource {
  std::shared_ptr<const api::SecretSpec> spec;
  std::optional<api::LabelSelector> namespaces;  // set for a ClusterKeyVaultSecret
};

// Each takes a whole resource, from a file or from the API server, and gives the API server's verdict on it.
// Errors are InvalidSpec, with the field's path.
Result<api::VaultSpec> DecodeVault(const api::Field& resource);
Result<SecretResource> DecodeSecret(const api::Field& resource);

// The functions of the Format.
Result<api::Recipe> ResourceFiles(const api::Field& resource, const StringMap& attributes,
                                  const plan::Policy& policy);
Result<SecretRecipes> ResourceSecrets(const api::Field& resource, const plan::Policy& policy);

// Parts that other tools' formats share: a refresh interval, and the labels or annotations for a Secret.
Result<Duration> DecodeInterval(const api::Field& field);
Result<> CheckMetadataKeys(const api::Field& map);

}  // namespace kvsync::inputs
