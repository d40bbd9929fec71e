#pragma once

#include <string_view>

#include "base/result.h"
#include "base/value.h"

namespace kvsync::kube {

// Parses the JSON that the API server sends. Whoever writes an object can nest its managedFields to any
// depth, and that must not make a whole list unreadable, so what lies past the parser's limit becomes null.
Result<Value> ParseReply(std::string_view text);

}  // namespace kvsync::kube
