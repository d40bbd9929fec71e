#pragma once

#include <memory>

#include "outputs/secret/desired.h"

namespace kvsync::outputs {

// Completes `sought`, which has a spec and versions, with the data and the receipt of the Secret that an
// earlier process wrote for them. Gives null unless its managedFields show that nobody has since changed,
// added or removed a key.
std::shared_ptr<const Desired> Recover(Desired sought, const kube::Subject& owner, const Value& live);

}  // namespace kvsync::outputs
