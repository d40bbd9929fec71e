#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "api/field.h"
#include "base/result.h"
#include "base/value.h"
#include "cli/commands.h"
#include "plan/policy.h"

namespace kvsync::cli {

// The objects of all the files, if those that are our resources are valid. Errors start with the file.
Result<std::vector<Value>> ReadValidManifests(const ManifestPaths& paths);

// In their order.
std::vector<const Value*> OfKinds(const std::vector<Value>& manifests,
                                  std::initializer_list<std::string_view> kinds);

// The first fault of one of our resources, or of a SecretProviderClass: "line 7: spec.data[0].key:
// <problem>".
Result<> CheckResource(const Value& manifest);
Result<> CheckProviderClass(const Value& manifest, const plan::Policy& policy);

// The checks that work on decoded specs start their errors with a path, and know no lines. This adds the
// line.
Failure WithLine(const Value& manifest, std::string message);

// A KeyVaultSecret's spec, or the same part of a ClusterKeyVaultSecret.
api::Field SecretSpecOf(const api::Field& resource);

// Also if its provider is a slip for "azure", which is then its fault.
bool IsAzureProviderClass(const Value& manifest);

}  // namespace kvsync::cli
