#pragma once

#include <memory>

#include "outputs/secret/desired.h"

namespace kvsync::outputs {

// What an earlier process has delivered, going by the resource.
struct Sought {
  std::shared_ptr<const api::SecretSpec> spec;
  int64_t generation = 0;
  std::shared_ptr<const api::Versions> versions;
};

// Gives the desire that the Secret was written from. Gives null unless its receipt is for that generation,
// and its managedFields show that nobody has since changed, added or removed a key.
std::shared_ptr<const Desired> Recover(const Sought& sought, const kube::Subject& owner, const Value& live);

}  // namespace kvsync::outputs
