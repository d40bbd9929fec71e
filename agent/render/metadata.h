#pragma once

#include <vector>

#include "api/vault_object.h"
#include "render/values.h"

namespace kvsync::render {

// What an entry with `metadata` gives: the object's tags, and its dates as attribute.created and so on.
Result<std::vector<Member>> ReadMetadata(const api::Entry& entry, const api::VaultObject& object,
                                         RewriteLimit& limit);

}  // namespace kvsync::render
