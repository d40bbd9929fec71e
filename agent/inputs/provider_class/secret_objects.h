#pragma once

#include "inputs/provider_class/provider_class.h"

namespace kvsync::inputs {

// On the Secrets that the Secrets Store CSI Driver makes, with the value "true".
inline constexpr std::string_view kDriverLabel = "secrets-store.csi.k8s.io/managed";

// A recipe for each item of a class's secretObjects, whose entries are those files of the class that this
// Secret needs. No pod's attributes have a say.
Result<SecretRecipes> DecodeSecretObjects(const api::Field& provider_class, const plan::Policy& policy);

}  // namespace kvsync::inputs
