#pragma once

#include <string_view>

#include "api/review.h"

namespace kvsync::api {

// Checks a document against the part of OpenAPI v3 that our schemas use, as the API server does with strict
// field validation. It does not run CEL.
Review ReviewSchema(const Value& schema, const Field& document);
// The same, for a caller that goes no further with a faulty document.
Result<> CheckSchema(const Value& schema, const Field& document);

// `pattern` is one of our own, in RE2's syntax.
bool MatchesPattern(std::string_view text, std::string_view pattern);

// Whether a Secret, a service account or one of our resources can have this name.
bool IsObjectName(std::string_view text);
inline constexpr std::string_view kObjectNameRule =
    R"(must be a name of at most 253 lower-case letters, digits, "-" and ".")";

}  // namespace kvsync::api
