#pragma once

#include <functional>
#include <memory>
#include <string>

#include "api/field.h"
#include "api/files.h"
#include "api/recipe.h"
#include "plan/policy.h"

namespace kvsync::inputs {

// The CSI driver names that a pod can mount a SecretProviderClass through: ours, and on request the old one.
inline constexpr std::string_view kOwnDriver = "csi.kvsync.io";
inline constexpr std::string_view kSecretsStoreDriver = "secrets-store.csi.k8s.io";

// On a SecretProviderClass: how often its objects are read, written as a KeyVaultSecret's refreshInterval.
inline constexpr std::string_view kIntervalAnnotation = "kvsync.io/refresh-interval";

// The next two are functions of a Format. Their recipes give the bytes that the other tool would.

// `provider_class` is a whole SecretProviderClass, and `overrides` a pod's volumeAttributes.
Result<api::Recipe> FromProviderClass(const api::Field& provider_class, const StringMap& overrides,
                                      const plan::Policy& policy);

// The options of an `azure/kv` FlexVolume.
Result<api::Recipe> FromFlexOptions(const api::Field& /*manifest*/, const StringMap& options,
                                    const plan::Policy& policy);

}  // namespace kvsync::inputs
