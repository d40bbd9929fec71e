#pragma once

#include "api/label_selector.h"
#include "api/review.h"

namespace kvsync::api {

inline constexpr std::string_view kApiVersion = "kvsync.io/v1";

// Checks a whole resource of ours: the kind, the name, and the schema of the kind's definition.
Review ReviewDefinition(const Field& resource);
Result<LabelSelector> DecodeLabelSelector(const Field& selector);

// Whether Kubernetes turns a Secret of this type into a credential for the cluster itself.
bool GrantsClusterAccess(std::string_view secret_type);

}  // namespace kvsync::api
