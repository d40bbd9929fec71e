#pragma once

#include <string_view>
#include <vector>

#include "api/secret_spec.h"
#include "base/result.h"
#include "render/rewrite.h"
#include "render/values.h"

namespace kvsync::render {

// Why Kubernetes would refuse this key, as in "is empty"; nothing if it is legal. Never quotes the key.
std::string_view KeyFault(std::string_view key);

// Checks the entry's key rules without applying them. Errors are InvalidSpec.
Result<> ValidateKeyRules(const api::Entry& entry);

// Renames the members by the entry's key rules. The names that result are legal and distinct.
Result<std::vector<Member>> ApplyKeyRules(const api::Entry& entry, std::vector<Member> members,
                                          RewriteLimit& limit);

}  // namespace kvsync::render
