#pragma once

#include <string_view>

#include "api/bundle.h"
#include "api/secret_spec.h"
#include "api/vault_object.h"
#include "base/result.h"

namespace kvsync::render {

// Finds the faults that need no value: template syntax, unknown functions, references to missing capture
// groups. Errors are InvalidSpec.
Result<> Validate(const api::SecretSpec& spec);

// A pure function, safe on any thread: the same input always gives the same bytes. Errors are InvalidValue
// and name the entry and the object, never the content.
// `ns` is the destination's namespace, which goes into salts. `generated` is as in api::Recipe.
Result<api::Bundle> Render(const api::SecretSpec& spec, const api::Fetched& fetched,
                           const api::TemplateTexts* texts = nullptr, std::string_view ns = {},
                           const std::vector<api::ObjectPtr>* generated = nullptr);

// Whether the API server would take this data for a Secret of this type: its required keys and the size
// limit.
Result<> CheckSecret(std::string_view type, const api::NamedBytes& data);

// Whether a template in the spec may take a salt from the namespace that Render is given.
bool DependsOnNamespace(const api::SecretSpec& spec);

}  // namespace kvsync::render
