#pragma once

#include <memory>
#include <optional>

#include "api/decode.h"
#include "api/push_spec.h"
#include "api/secret_spec.h"
#include "api/vault_spec.h"
#include "inputs/formats.h"

namespace kvsync::inputs {

struct SecretResource {
  std::shared_ptr<const api::SecretSpec> spec;
  std::optional<api::LabelSelector> namespaces;  // set for a ClusterKeyVaultSecret
};

// Each takes a whole resource, from a file or from the API server, and gives the API server's verdict on it.
// Errors are InvalidSpec, with the field's path. They also take the kinds of External Secrets that are
// served.
Result<api::VaultSpec> DecodeVault(const api::Field& resource);
Result<SecretResource> DecodeSecret(const api::Field& resource);

Result<api::PushSpec> DecodePush(const api::Field& resource);

// What can be read of a resource that may be faulty, for further checks that then find no fault twice.
template <typename T>
struct Draft {
  T decoded;
  Faults faults;
};

// A part that is faulty is left empty: the host, the credential or the queue.
Draft<api::VaultSpec> DraftVault(const api::Field& resource);
// The faults include those of render::Validate. A faulty entry or template has a stand-in, which names no
// object, and gives the same key or else leaves the keys open. The spec may be null if there are faults.
Draft<SecretResource> DraftSecret(const api::Field& resource);

// The faults of a resource of any of our kinds, its templates and key rules included.
Result<> CheckResource(const api::Field& resource);

// The functions of the Format.
Result<api::Recipe> ResourceFiles(const api::Field& resource, const StringMap& attributes,
                                  const plan::Policy& policy);
Result<SecretRecipes> ResourceSecrets(const api::Field& resource, const plan::Policy& policy);

// The inverse of decoding an item of spec.data, for the fields that other tools' volumes set, less the key.
Value EncodeEntry(const api::Entry& entry);

// Parts that other tools' formats share: a refresh interval, which may be absent, a Secret's type, and the
// `labels` and `annotations` for a Secret that lie under `target`.
Result<Duration> DecodeInterval(const api::Field& field);
// `spec` is the rest of the spec, whose keys the checks must name.
api::Rotation DecodeRotation(const api::Field& field, const api::SecretSpec& spec, api::Review& review);
Result<api::Generator> DecodeGenerate(const api::Field& field);
// Entries that generate one object must do so alike.
Result<> CheckGeneratorsAgree(const api::SecretSpec& spec, const api::Field& data);
Result<api::Template> DecodeTemplate(const api::Field& field, api::Dialect dialect);
api::VaultRef DecodeVaultRef(const api::Field& ref);
StringMap DecodeMap(const api::Field& field);
Result<> CheckTargetType(const api::Field& field, std::string_view type);
Result<> CheckMetadataKeys(const api::Field& target);

inline constexpr std::string_view kTlsType = "kubernetes.io/tls";

}  // namespace kvsync::inputs
