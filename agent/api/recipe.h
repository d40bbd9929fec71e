#pragma once

#include <functional>
#include <memory>

#include "api/bundle.h"
#include "api/secret_spec.h"
#include "api/vault_object.h"
#include "api/vault_spec.h"
#include "base/result.h"

namespace kvsync::api {

// What to read from the vault and what to make of it, for one Secret or one volume. Every manifest format
// gives this, and the pipeline takes nothing else. Two recipes with the same pointers are the same.
struct Recipe {
  // The first template that lies outside the spec and is not among `templates`; null if there is none.
  const Template::Part* MissingTemplate() const {
    if (!spec->target.templated) return nullptr;
    for (const Template::Part& part : spec->target.templated->parts) {
      if (!part.object.empty() && !(templates && templates->contains(part.Source()))) return &part;
    }
    return nullptr;
  }

  std::shared_ptr<const SecretSpec> spec;
  // Set if the manifest states its own vault instead of naming a KeyVault. It has not been admitted yet, and
  // the references of its auth have no names, since they mean a pod's.
  std::shared_ptr<const VaultSpec> vault;
  // Set if the format has bytes of its own, in place of those that the spec gives. It must be pure, and runs
  // on a worker.
  std::function<Result<Bundle>(const Fetched&)> render;
  bool for_secret = false;                                  // the data must suit spec->target's type
  std::shared_ptr<const TemplateTexts> templates;           // may be null
  std::shared_ptr<const std::vector<ObjectPtr>> generated;  // one for each of spec->generated; may be null
  int64_t generation = 0;  // of the resource that it is from; 0 if that does not matter
};

}  // namespace kvsync::api
