#pragma once

#include "api/bundle.h"
#include "api/secret_spec.h"
#include "base/result.h"
#include "pki/material.h"

namespace kvsync::render::tmpl {

// Parses each template. Errors are InvalidSpec, and give the template's key, line and column.
Result<> Validate(const api::Template& templates);

// Runs each template over `data`, within the limits of caps.h. Errors give the position, and never quote
// data. `origins` says what to call the keys whose names came from a value.
Result<api::NamedBytes> Execute(const api::Template& templates, const api::NamedBytes& data,
                                const StringMap& origins, pki::MaterialReader& certificates);

}  // namespace kvsync::render::tmpl
