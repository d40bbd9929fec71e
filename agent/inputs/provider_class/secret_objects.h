#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "inputs/formats.h"
#include "inputs/volume/volume.h"

namespace kvsync::inputs {

// On the Secrets that the Secrets Store CSI Driver makes, with the value "true".
inline constexpr std::string_view kDriverLabel = "secrets-store.csi.k8s.io/managed";

// Whether a Secret or a service account can have this name.
bool IsObjectName(std::string_view text);
inline constexpr std::string_view kObjectNameRule =
    R"(must be a name of at most 253 lower-case letters, digits, "-" and ".")";

// A recipe for each item of a class's secretObjects, which reads only the objects that this Secret needs. No
// pod's attributes have a say.
Result<SecretRecipes> DecodeSecretObjects(const api::Field& provider_class, const plan::Policy& policy);

}  // namespace kvsync::inputs
