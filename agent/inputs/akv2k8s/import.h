#pragma once

#include <optional>
#include <string>

#include "inputs/import/context.h"

namespace kvsync::inputs::importer {

// The function of the Format.
void ConvertAzureKeyVaultSecret(Document& document, Context& context);

// Fills Context::injected. Call it for every object before any is converted.
void NoteInjections(const Value& manifest, Context& context);
// For an AzureKeyVaultSecret that has no output, and so serves env injection.
void ConvertInjectedSecret(Document& document, Context& context);
// Makes a resource for each container of a pod's spec that asks for injection. Returns whether any does.
bool ConvertInjections(Document& document, const Field& pod, Context& context);

// The template functions that follow $value, such as " | trim". Nothing if one is unknown.
std::optional<std::string> TemplatePipeline(const Field& transforms);
// Adds a KeyVault for spec.vault, and gives the reference to it. What is said of it is said of `origin`.
Value AddAgentVault(const Field& vault, const Field& origin, Document& document, Context& context);

}  // namespace kvsync::inputs::importer
