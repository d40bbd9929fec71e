#pragma once

#include "api/bundle.h"
#include "api/secret_spec.h"
#include "base/result.h"
#include "pki/material.h"

namespace kvsync::render {

// Checks the keys and the syntax of the templates whose text is in the spec. Errors are InvalidSpec.
Result<> ValidateTemplates(const api::Template& templates);

// Whether the templates say which keys there are, as opposed to labels and annotations alone.
bool GivesData(const api::Template& templates);

struct TemplateInput {
  const api::NamedBytes& data;
  const StringMap& origins;         // as for tmpl::Runner
  const api::TemplateTexts* texts;  // may be null
  std::string_view place;           // tells the destination from all others, for salts
};

struct TemplateOutput {
  api::NamedBytes data;
  api::Bundle::Extras extras;
};

Result<TemplateOutput> RunTemplates(const api::Template& templates, const TemplateInput& input,
                                    pki::MaterialReader& certificates);

}  // namespace kvsync::render
