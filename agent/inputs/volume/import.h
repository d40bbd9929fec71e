#pragma once

#include "inputs/import/formats.h"
#include "inputs/import/key_list.h"
#include "inputs/volume/layout.h"

// What SecretProviderClass and FlexVolume have in common.
namespace kvsync::inputs::importing {

// Our readers of those formats need a policy only for the names of the clouds.
const plan::Policy& BuiltInPolicy();

// Adds the KeyVault, with the account or the Secret of `mount`, and returns its name. If it cannot sign in,
// that is a problem of `origin`, and the name is one for the user to fill.
std::string AddVolumeVault(Document& document, const Node& origin, const std::string& name,
                           const api::VaultSpec& vault, const ClassMount& mount, Context& context);

// An entry's objectName and objectVersion.
Value ObjectFields(const api::Entry& entry);

// Whether a KeyVaultSecret can have a file at this path; if not, that is a problem of `origin`.
bool CheckFileName(const Node& origin, const std::string& path);

}  // namespace kvsync::inputs::importing
