#pragma once

#include <string_view>

// Each reads the text, and if that succeeds checks that every word of it is in the result, or is syntax.
namespace kvsync::fuzz {

void CheckJsonAccounted(std::string_view text);
void CheckYamlAccounted(std::string_view text);
void CheckDotenvAccounted(std::string_view text);

}  // namespace kvsync::fuzz
