#pragma once

#include <initializer_list>
#include <string_view>
#include <vector>

#include "api/field.h"
#include "cli/commands.h"

namespace kvsync::cli {

// The objects of all the files, if those that are our resources are valid. Errors start with the file.
Result<std::vector<Value>> ReadValidManifests(const ManifestPaths& paths);

// The manifests of these kinds, in their order.
std::vector<const Value*> OfKinds(const std::vector<Value>& manifests,
                                  std::initializer_list<std::string_view> kinds);

// The checks that work on decoded specs place their errors at a field, but know no lines. This adds the line.
Error WithLine(const api::Field& resource, const Error& error);

// A KeyVaultSecret's spec, or the same part of a ClusterKeyVaultSecret.
api::Field SecretSpecOf(const api::Field& resource);

// True also if the provider is a slip for "azure", which is then the fault of the class.
bool IsAzureProviderClass(const Value& manifest);

}  // namespace kvsync::cli
