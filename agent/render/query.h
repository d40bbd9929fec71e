#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/secret_bytes.h"
#include "render/rewrite.h"

// The paths that External Secrets takes as a `property`, which are GJSON's.
namespace kvsync::render {

// The text of what the path leads to, or nothing. `json` must be valid.
Result<std::optional<SecretBytes>> RunQuery(std::string_view json, std::string_view path,
                                            RewriteLimit& limit);

// The part of GJSON that the path uses and RunQuery lacks; empty if there is none.
std::string UnsupportedInQuery(std::string_view path);

}  // namespace kvsync::render
