#pragma once

#include "api/field.h"

namespace kvsync::api {

// The API server's verdict on the `labels` and `annotations` under this field, wherever they end up: on the
// resource itself, or on its Secret.
Result<> CheckLabelsAndAnnotations(const Field& holder);

// The same for a resource's `metadata`, with its namespace.
Result<> CheckObjectMetadata(const Field& metadata);

}  // namespace kvsync::api
