#include "cli/manifest_files.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "api/manifests.h"
#include "base/faults.h"
#include "base/text.h"
#include "inputs/external_secrets/served.h"
#include "inputs/kvsync/decode.h"

namespace kvsync::cli {
namespace {

Error OneWithLine(const api::Field& resource, const Error& error) {
  Place place = error.place();
  if (place.line != 0) return error;
  // A decoded spec does not know where in its manifest it lay.
  if (resource["kind"].text() == "ClusterKeyVaultSecret" && place.field.starts_with("spec."))
    place.field.insert(std::strlen("spec."), "secret.");
  if (resource["kind"].text() == "ClusterExternalSecret" && place.field.starts_with("spec."))
    place.field.insert(std::strlen("spec."), "externalSecretSpec.");
  if (place.field.starts_with("objects.")) place.field.insert(0, "spec.parameters.");
  place.line = resource.LineOf(place.field);
  return error.At(std::move(place));
}

}  // namespace

Error WithLine(const api::Field& resource, const Error& error) {
  return ChangeEach(error, [&resource](const Error& fault) { return OneWithLine(resource, fault); });
}

api::Field SecretSpecOf(const api::Field& resource) {
  if (resource["kind"].text() == "ClusterExternalSecret") return resource["spec"]["externalSecretSpec"];
  return resource["kind"].text().starts_with("Cluster") ? resource["spec"]["secret"] : resource["spec"];
}

Result<std::vector<Value>> ReadValidManifests(const ManifestPaths& paths) {
  std::vector<Value> all;
  for (ManifestFile& file : ReadManifestFiles(paths)) {
    if (!file.manifests) return InvalidSpec("{}: {}", file.name, file.manifests.error().message());
    for (Value& manifest : *file.manifests) {
      const api::Field resource(manifest, api::Field::Lines::kShown);
      const Result<> valid = api::IsOurs(manifest) ? inputs::CheckResource(resource) : Result<>();
      if (!valid) return Failure(WithLine(resource, valid.error()).Within(file.name));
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

bool NamesOtherProvider(const Value& manifest, const std::vector<const Value*>& stores) {
  if (!inputs::IsExternal(manifest)) return false;
  const std::set<api::VaultRef> named = inputs::StoresOf(manifest);
  const std::string& ns = manifest["metadata"]["namespace"].text();
  return std::ranges::any_of(stores, [&](const Value* store) {
    const Value& metadata = (*store)["metadata"];
    const bool cluster = (*store)["kind"].text().starts_with("Cluster");
    const bool near =
        cluster || ns.empty() || metadata["namespace"].IsNull() || metadata["namespace"].text() == ns;
    return near && named.contains({cluster, metadata["name"].text(), true}) && !inputs::IsAzureStore(*store);
  });
}

bool IsAzureProviderClass(const Value& manifest) {
  return manifest["kind"].text() == "SecretProviderClass" &&
         !NearestName(manifest["spec"]["provider"].text(), std::array{std::string("azure")}).empty();
}

}  // namespace kvsync::cli
