#pragma once

#include <span>
#include <vector>

#include "api/field.h"
#include "api/recipe.h"
#include "kube/kinds.h"
#include "plan/policy.h"

namespace kvsync::inputs {

// A recipe for each Secret that a manifest asks for. One that is faulty does not hold up the others.
using SecretRecipes = std::vector<Result<api::Recipe>>;

// A kind of manifest that kvsync serves. Each has a folder here, and a row in formats.cc. Errors are
// InvalidSpec.
struct Format {
  kube::Type type;
  // The attribute by which a CSI volume names such an object; empty if none can.
  std::string_view attribute;
  // The recipe for a volume, whose own attributes or options are passed too.
  Result<api::Recipe> (*files)(const api::Field& manifest, const StringMap& attributes,
                               const plan::Policy& policy);
  // Null if the format makes no Secrets.
  Result<SecretRecipes> (*secrets)(const api::Field& manifest, const plan::Policy& policy);
};

// The options of an azure/kv volume say it all, so this format has no object.
inline constexpr kube::Type kFlexVolume{.kind = "FlexVolume"};

std::span<const Format> Formats();
// Null if there is none.
const Format* FormatOf(std::string_view kind);

}  // namespace kvsync::inputs
