#pragma once

#include "inputs/import/context.h"

// What SecretProviderClass and FlexVolume have in common.
namespace kvsync::inputs::importer {

// Our readers of those formats need a policy only for the names of the clouds.
const plan::Policy& BuiltInPolicy();

// Adds the KeyVault, with the account or the Secret of `pod`, and returns its name. If it cannot sign in,
// that is a problem of `origin`, and the name is one for the user to fill.
std::string AddVolumeVault(Document& document, const Field& origin, const std::string& name,
                           const api::VaultSpec& vault, const PodCredential& pod, Context& context);

// Whether a KeyVaultSecret can have a file at this path; if not, that is a problem of `origin`.
bool CheckFileName(const Field& origin, const std::string& path);

}  // namespace kvsync::inputs::importer
