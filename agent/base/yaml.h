#pragma once

#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/value.h"

namespace kvsync {

// Returns the documents that are not empty. Plain scalars get the types that kubectl gives them (YAML 1.1,
// so `yes` is a boolean) and keep their spelling. Aliases and `<<` are expanded, up to a limit. Duplicate
// keys and deep nesting are refused, and so is a value that would vanish as a tag or an anchor, as `!x` and
// `&x` would. Errors are InvalidValue, have a line in their place() and never quote the text.
Result<std::vector<Value>> ParseYaml(std::string_view text);

// As ParseYaml, for text that may hold one document at most. None gives null.
Result<Value> ParseYamlDocument(std::string_view text);

// As ParseYamlDocument, for UTF-8 text in which a password may stand without quotes. It also refuses valid
// YAML that may have taken a part of one for syntax, such as `&x y` or `x #y`.
Result<Value> ParseYamlSecret(std::string_view text);

}  // namespace kvsync
