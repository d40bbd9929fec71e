#pragma once

#include <string>

#include "base/value.h"

// A suspended resource goes on delivering the spec that it last delivered, whatever has been edited since.
// These functions take a whole KeyVaultSecret or ClusterKeyVaultSecret, as the API server gives it.
namespace kvsync::api {

// A KeyVaultSecret's spec, or the same part of a ClusterKeyVaultSecret.
const Value& SecretSpecIn(const Value& resource);

bool IsSuspended(const Value& resource);

// That spec as JSON, without `suspend`, so that suspending and resuming are no edits.
std::string SpecText(const Value& resource);
std::string SpecDigest(const std::string& text);

// The resource, suspended at the spec that `text` spells. It keeps its present target.onDelete, since whoever
// has set Retain relies on that at once.
Value SuspendedAt(const Value& resource, const std::string& text);

}  // namespace kvsync::api
