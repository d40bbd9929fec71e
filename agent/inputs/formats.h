#pragma once

#include <span>
#include <vector>

#include "api/field.h"
#include "api/recipe.h"
#include "kube/kinds.h"
#include "plan/policy.h"

namespace kvsync::inputs {

namespace importer {
class Document;
struct Context;
}  // namespace importer

// A recipe for each Secret that a manifest asks for. One that is faulty does not hold up the others.
using SecretRecipes = std::vector<Result<api::Recipe>>;

// A kind of manifest that kvsync serves, imports or both. Each has a folder here, and a row in formats.cc.
// Errors are InvalidSpec.
struct Format {
  kube::Type type;
  // The attribute by which a CSI volume names such an object; empty if none can.
  std::string_view attribute;
  // The recipe for a volume, whose own attributes or options are passed too. Null if none is served.
  Result<api::Recipe> (*files)(const api::Field& manifest, const StringMap& attributes,
                               const plan::Policy& policy) = nullptr;
  // The recipes for its Secrets. Null if none is served.
  Result<SecretRecipes> (*secrets)(const api::Field& manifest, const plan::Policy& policy) = nullptr;
  // For `kvsync import`: adds resources to the context's output, and findings to the document. May be null.
  void (*convert)(importer::Document& document, importer::Context& context) = nullptr;
  std::string_view versions;  // those of the type's group that `convert` reads, with "|" between them
};

// The options of an azure/kv volume say it all, so this format has no object. `import` finds it in workloads.
inline constexpr kube::Type kFlexVolume{.kind = "FlexVolume"};

std::span<const Format> Formats();
// Null if there is none.
const Format* FormatOf(std::string_view kind);

}  // namespace kvsync::inputs
