#pragma once

#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/value.h"

namespace kvsync::api {

// What becomes of a document that has no kind and does not look like an object, such as a chart's values.
enum class Strays : uint8_t { kRefused, kPassedOver };

// The objects in a file, with empty documents and kustomizations dropped, and each `kind: List` opened.
Result<std::vector<Value>> ParseManifests(std::string_view text, bool json, Strays strays = Strays::kRefused);

// Whether the object is meant as one of our resources, however faulty.
bool IsOurs(const Value& manifest);

}  // namespace kvsync::api
