#pragma once

#include <vector>

#include "inputs/formats.h"
#include "inputs/volume/parameters.h"

namespace kvsync::inputs {

// On a SecretProviderClass: how often its objects are read, written as a KeyVaultSecret's refreshInterval.
inline constexpr std::string_view kIntervalAnnotation = "kvsync.io/refresh-interval";
// On a SecretProviderClass: the service account that its secretObjects are read as.
inline constexpr std::string_view kAccountAnnotation = "kvsync.io/service-account";

// The files that the Azure provider would write for a whole class. `overrides` are a pod's volumeAttributes.
Result<api::Recipe> FromProviderClass(const api::Field& provider_class, const StringMap& overrides,
                                      const plan::Policy& policy);

namespace importer {
void ConvertProviderClass(Document& document, Context& context);
}  // namespace importer

// The `objects` parameter of a class: YAML whose `array` holds mappings, or strings that hold one each.
Result<std::vector<api::Entry>> DecodeObjects(const Parameter& objects);

// On the Secrets that the Secrets Store CSI Driver makes, with the value "true".
inline constexpr std::string_view kDriverLabel = "secrets-store.csi.k8s.io/managed";

// A recipe for each item of a class's secretObjects, whose entries are those files of the class that this
// Secret needs. No pod's attributes have a say.
Result<SecretRecipes> DecodeSecretObjects(const api::Field& provider_class, const plan::Policy& policy);

}  // namespace kvsync::inputs
