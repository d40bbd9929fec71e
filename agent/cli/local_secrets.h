#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/bundle.h"
#include "api/secret_spec.h"
#include "cli/commands.h"

namespace kvsync::cli {

// What a resource, or one item of a class's secretObjects, gives.
struct LocalSecret {
  std::string source;  // "KeyVaultSecret shop/env", for messages
  std::string ns;      // empty if the manifest states none
  api::Target target;  // with Policy::kNone, the keys are only files
  api::NamedBytes data;
  std::shared_ptr<const api::Bundle::Extras> extras;  // may be null
};

// Reads all that the manifests describe, at once and as `kvsync mount --once` would, and gives it in their
// order. If any part fails, prints every failure and gives nothing.
std::optional<std::vector<LocalSecret>> ReadLocalSecrets(const LocalFlags& flags);

}  // namespace kvsync::cli
