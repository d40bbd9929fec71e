#include "cli/manifest_files.h"

#include <algorithm>
#include <array>

#include "api/manifests.h"
#include "base/text.h"
#include "cli/manifest_paths.h"
#include "inputs/kvsync/decode.h"
#include "inputs/provider_class/secret_objects.h"
#include "render/render.h"

namespace kvsync::cli {
namespace {

// The line of the deepest part of a path, such as "spec.data[0].key" or "data[tls.crt]", that `root` has.
uint32_t LineAt(const Value& root, std::string_view path) {
  const Value* at = &root;
  while (!path.empty()) {
    const bool bracket = path[0] == '[';
    if (bracket || path[0] == '.') path.remove_prefix(1);
    const std::string_view step = path.substr(0, path.find_first_of(bracket ? "]" : ".[ :"));
    path.remove_prefix(std::min(path.size(), step.size() + (bracket ? 1 : 0)));
    const int64_t index = at->IsArray() ? Value(step).AsInt().value_or(-1) : -1;
    const Value* next =
        index >= 0 && index < std::ssize(at->children()) ? &at->children()[index] : at->Find(step);
    if (step.empty() || next == nullptr) break;
    at = next;
  }
  return at->position().line;
}

}  // namespace

Failure WithLine(const Value& manifest, std::string message) {
  if (message.starts_with("line ")) return InvalidSpec("{}", message);
  if (manifest["kind"].text() == "ClusterKeyVaultSecret" && message.starts_with("spec."))
    message.replace(0, 4, "spec.secret");
  if (message.starts_with("objects.")) message.insert(0, "spec.parameters.");
  return InvalidSpec("line {}: {}", LineAt(manifest, message), message);
}

api::Field SecretSpecOf(const api::Field& resource) {
  return resource["kind"].text().starts_with("Cluster") ? resource["spec"]["secret"] : resource["spec"];
}

Result<std::vector<Value>> ReadValidManifests(const ManifestPaths& paths) {
  std::vector<Value> all;
  for (ManifestFile& file : ReadManifestFiles(paths)) {
    if (!file.manifests) return InvalidSpec("{}: {}", file.name, file.manifests.error().message());
    for (Value& manifest : *file.manifests) {
      const Result<> valid = api::IsOurs(manifest) ? CheckResource(manifest) : Result<>();
      if (!valid) return Failure(valid.error().Within(file.name));
      all.push_back(std::move(manifest));
    }
  }
  return all;
}

std::vector<const Value*> OfKinds(const std::vector<Value>& manifests,
                                  std::initializer_list<std::string_view> kinds) {
  std::vector<const Value*> found;
  for (const Value& manifest : manifests) {
    if (std::ranges::count(kinds, std::string_view(manifest["kind"].text())) > 0) found.push_back(&manifest);
  }
  return found;
}

Result<> CheckResource(const Value& manifest) {
  const api::Field resource(manifest, api::Field::Lines::kShown);
  if (!resource["kind"].text().ends_with("Secret")) {
    KVSYNC_TRY(inputs::DecodeVault(resource));
    return {};
  }
  const Result<inputs::SecretResource> decoded = inputs::DecodeSecret(resource);
  KVSYNC_TRY(decoded);
  if (const Result<> valid = render::Validate(*decoded->spec); !valid)
    return WithLine(manifest, valid.error().message());
  return {};
}

Result<> CheckProviderClass(const Value& manifest, const plan::Policy& policy) {
  if (!inputs::IsObjectName(manifest["metadata"]["name"].text()))
    return WithLine(manifest, fmt::format("metadata.name: {}", inputs::kObjectNameRule));
  const auto decoded = inputs::DecodeSecretObjects(api::Field(manifest, api::Field::Lines::kShown), policy);
  if (!decoded) return WithLine(manifest, decoded.error().message());
  for (const Result<api::Recipe>& secret : *decoded) {
    if (!secret) return WithLine(manifest, secret.error().message());
  }
  return {};
}

bool IsAzureProviderClass(const Value& manifest) {
  return manifest["kind"].text() == "SecretProviderClass" &&
         !NearestName(manifest["spec"]["provider"].text(), std::array{std::string("azure")}).empty();
}

}  // namespace kvsync::cli
