#pragma once

#include "base/value.h"

// A ConfigMap is handled as a Secret is, with all its values under `data` and in base64.
namespace kvsync::kube {

// Changes nothing but a ConfigMap.
Value AsSecret(const Value& object);

// The inverse, for the body of an apply or of a merge patch.
Value AsConfigMap(const Value& body, bool merge_patch, bool (*is_text)(std::string_view));

}  // namespace kvsync::kube
