#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "api/files.h"
#include "api/secret_spec.h"
#include "api/vault_spec.h"
#include "gate/gate.h"
#include "mount/objects.h"
#include "mount/publisher.h"
#include "plan/policy.h"

namespace kvsync::mount {

// What a volume holds, whichever format described it.
struct Recipe {
  std::string title;  // "KeyVaultSecret shop/env", for messages
  // Its refresh interval is never zero: `once` says that instead.
  std::shared_ptr<const api::SecretSpec> spec;
  bool once = false;
  std::string refresh;                  // the annotation
  std::optional<api::VaultSpec> vault;  // other tools' volumes state their own
  gate::Render render;
};

// The object that a volume's attributes name, which is always in its pod's namespace.
struct Named {
  kube::Type type;
  kube::Name name;
};

// Nothing for a FlexVolume, whose options say it all.
Result<std::optional<Named>> NamedBy(const VolumeRequest& request);

// `manifest` is the named object, or null if it does not exist or there is none.
Result<Recipe> MakeRecipe(const VolumeRequest& request, const std::optional<Named>& named,
                          const Value& manifest, const plan::Policy& policy);

}  // namespace kvsync::mount
