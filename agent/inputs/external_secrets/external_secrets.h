#pragma once

#include <optional>

#include "inputs/import/context.h"

namespace kvsync::inputs::importer {

// The functions of the Formats. The first takes both kinds of store.
void ConvertStore(Document& document, Context& context);
void ConvertExternalSecret(Document& document, Context& context);
void ConvertClusterExternalSecret(Document& document, Context& context);

// Adds vaultRef, data and dataFrom to `converted`. Entries that cannot be carried over are left out. With
// `optional`, objects may be absent. Returns whether the store is one that kvsync can read.
bool ConvertEntries(const Field& spec, bool optional, const Document& document, const Context& context,
                    Value& converted);

// Adds `decode` for a decodingStrategy. Returns whether that is a known one.
bool ConvertDecoding(const Field& decoding, Value& entry);

// The key rules for an item of dataFrom, or nothing if its keys cannot be named alike. `source` is its
// extract or find.
std::optional<Value> ConvertKeyRules(const Field& item, const Field& source);

// Adds the type, labels, annotations and template to `target`. Returns false if it has templates and none is
// left, since the Secret would then hold the fetched keys instead.
bool ConvertTemplate(const Field& templated, Value& target);

}  // namespace kvsync::inputs::importer
