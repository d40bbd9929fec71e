#pragma once

#include <optional>

#include "inputs/import/formats.h"

// The parts of an ExternalSecret's spec.
namespace kvsync::inputs::importing {

// Adds vaultRef, data and dataFrom to `converted`. Entries that cannot be carried over are left out. With
// `optional`, objects may be absent. Returns whether the store is one that kvsync can read.
bool ConvertEntries(const Node& spec, bool optional, const Document& document, const Context& context,
                    Value& converted);

// The key rules for an item of dataFrom, or nothing if its keys cannot be named alike. `source` is its
// extract or find.
std::optional<Value> ConvertKeyRules(const Node& item, const Node& source);

// Adds the type, labels, annotations and template to `target`. Returns false if it has templates and none is
// left, since the Secret would then hold the fetched keys instead.
bool ConvertTemplate(const Node& templated, Document& document, Context& context, Value& target);

}  // namespace kvsync::inputs::importing
