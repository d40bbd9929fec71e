#pragma once

#include "api/vault_spec.h"
#include "base/result.h"

namespace kvsync::plan {

// Finds a URL that no vault can have, which the controller would report as unreachable. Only the names in
// Azure's own clouds have rules.
Result<> CheckAddress(const api::VaultSpec& vault);

}  // namespace kvsync::plan
