#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "api/field.h"
#include "base/result.h"
#include "base/value.h"
#include "cli/commands.h"

namespace kvsync::cli {

struct ManifestFile {
  std::string name;
  // Set if a kustomization lies in its folder, and so may give its objects a namespace.
  bool kustomized = false;
  Result<std::vector<Value>> manifests;
};

// Reads each path: "-" is standard input, and a folder gives its YAML and JSON files in the order of their
// names. A folder that has none counts as a file that cannot be read.
std::vector<ManifestFile> ReadManifestFiles(const ManifestPaths& given);

// The objects of all the files, if those that are our resources are valid. Errors start with the file.
Result<std::vector<Value>> ReadValidManifests(const ManifestPaths& paths);

// The manifests of these kinds, in their order.
std::vector<const Value*> OfKinds(const std::vector<Value>& manifests,
                                  std::initializer_list<std::string_view> kinds);

// The checks that work on decoded specs place their errors at a field, but know no lines. This adds the line.
Error WithLine(const api::Field& resource, const Error& error);

// A KeyVaultSecret's spec, or the same part of a ClusterKeyVaultSecret.
api::Field SecretSpecOf(const api::Field& resource);

// Whether it is an ExternalSecret of either kind, one of whose stores is among `stores` and not for Azure.
bool NamesOtherProvider(const Value& manifest, const std::vector<const Value*>& stores);

// True also if the provider is a slip for "azure", which is then the fault of the class.
bool IsAzureProviderClass(const Value& manifest);

}  // namespace kvsync::cli
