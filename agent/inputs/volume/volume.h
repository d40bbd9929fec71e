#pragma once

#include <string>
#include <vector>

#include "api/recipe.h"
#include "api/secret_spec.h"
#include "pki/work_limit.h"

// The files of a SecretProviderClass or a FlexVolume. Each entry of such a spec has its file's path as its
// key, and the `format` and `decode` with which a KeyVaultSecret would give the same bytes.
namespace kvsync::inputs {

// The CSI driver names that a pod can mount a SecretProviderClass through: ours, and on request the old one.
inline constexpr std::string_view kOwnDriver = "csi.kvsync.io";
inline constexpr std::string_view kSecretsStoreDriver = "secrets-store.csi.k8s.io";

// With this attribute set to "true", a CSI volume also holds the launcher.
inline constexpr std::string_view kLauncherAttribute = "launcher";

inline constexpr size_t kMaxFiles = 1000;

// The paths that an entry can yield. With a history, its key is a directory of files 0, 1 and so on.
std::vector<std::string> PathsOf(const api::Entry& entry);

// Of two entries with one path, the later wins.
Result<api::Bundle> RenderFiles(const api::SecretSpec& spec, const api::Fetched& fetched);

// A recipe for RenderFiles. Refuses too many files, and a path that is both a file and a directory.
Result<api::Recipe> MakeVolume(api::VaultSpec vault, api::SecretSpec spec);

// The bytes that the other tool writes for an entry of its volume. Errors are InvalidValue. render::Render
// cannot stand in: it takes combinations that the Azure provider refuses, and its errors name other fields.
Result<SecretBytes> FileContent(const api::Entry& entry, const api::VaultObject& object,
                                pki::WorkLimit& work_limit);

}  // namespace kvsync::inputs
