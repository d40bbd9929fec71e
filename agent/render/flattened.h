#pragma once

#include <string_view>

// The Azure portal saves a file of several lines as one. These tell such a line from a single assignment.
namespace kvsync::render {

// `name` and `value` are as written on either side of the first "=", and the value has no quotes. A value
// that is a connection string has settings of its own, which do not count.
bool ValueHoldsAssignment(std::string_view name, std::string_view value);

bool CommentHoldsAssignment(std::string_view comment);

}  // namespace kvsync::render
