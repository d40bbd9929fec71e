#pragma once

#include "api/field.h"

namespace kvsync::api {

// Refuses a member of a map of strings that YAML has given another type.
Result<> CheckIsText(const Field& member);

// The API server's verdict on the `labels` and `annotations` under this field, wherever they end up: on the
// resource itself, or on its Secret.
Result<> CheckLabelsAndAnnotations(const Field& holder);

// The same for a resource's `metadata`, with its namespace.
Result<> CheckObjectMetadata(const Field& metadata);

}  // namespace kvsync::api
