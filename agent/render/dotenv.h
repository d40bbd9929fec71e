#pragma once

#include <string_view>

#include "base/result.h"
#include "base/value.h"

namespace kvsync::render {

// Reads NAME=value lines into an object of strings. Variables are not expanded. Errors start with "line N"
// and never quote the text.
Result<Value> ParseDotenv(std::string_view text);

// The Azure portal saves a file of several lines as one. These two tell such a line from a single assignment.

// `name` and `value` are as written on either side of the first "=", and the value has no quotes. A value
// that is a connection string has settings of its own, which do not count.
bool ValueHoldsAssignment(std::string_view name, std::string_view value);

bool CommentHoldsAssignment(std::string_view comment);

}  // namespace kvsync::render
