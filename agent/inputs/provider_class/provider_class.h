#pragma once

#include "inputs/formats.h"

namespace kvsync::inputs {

// On a SecretProviderClass: how often its objects are read, written as a KeyVaultSecret's refreshInterval.
inline constexpr std::string_view kIntervalAnnotation = "kvsync.io/refresh-interval";

// The files that the Azure provider would write for a whole class. `overrides` are a pod's volumeAttributes.
Result<api::Recipe> FromProviderClass(const api::Field& provider_class, const StringMap& overrides,
                                      const plan::Policy& policy);

namespace importer {
void ConvertProviderClass(Document& document, Context& context);
}  // namespace importer

}  // namespace kvsync::inputs
