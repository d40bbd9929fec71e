#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "base/value.h"

namespace kvsync {

// Skips a byte order mark; refuses duplicate keys and deep nesting. Errors are InvalidValue, have a
// line in their place() and never quote the text.
Result<Value> ParseJson(std::string_view text);

// Compact JSON. Numbers keep their digits; bytes that are not UTF-8 become U+FFFD, so encode binary first.
// Characters that a YAML reader would refuse or fold are escaped, since the API server reads an apply patch
// as YAML.
std::string ToJson(const Value& value);

// As ToJson, with only the escapes that JSON itself needs. This is the form for delivered values.
std::string ToPlainJson(const Value& value);

}  // namespace kvsync
