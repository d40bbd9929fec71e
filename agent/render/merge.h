#pragma once

#include <vector>

#include "render/values.h"

namespace kvsync::render {

// Applies the key rule `merge`. Numbers and nested values are written as Go writes them.
Result<std::vector<Member>> MergeMembers(const api::KeyRules::Merge& rule, std::vector<Member> members);

}  // namespace kvsync::render
