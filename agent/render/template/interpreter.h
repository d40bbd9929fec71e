#pragma once

#include <string_view>

#include "api/secret_spec.h"
#include "base/result.h"
#include "pki/material.h"
#include "render/template/syntax.h"

namespace kvsync::render::tmpl {

// What the templates of one resource share.
struct Environment {
  Datum root;
  const StringMap& origins;  // what to call the keys whose names came from a value
  pki::MaterialReader& certificates;
  api::Dialect dialect;
  size_t steps = 0;
  size_t work_bytes = 0;
};

// Errors are InvalidValue, start with the position in `source` and never quote data.
Result<SecretBytes> Run(const Program& program, std::string_view source, Environment& environment);

}  // namespace kvsync::render::tmpl
