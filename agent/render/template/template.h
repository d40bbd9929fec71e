#pragma once

#include <memory>

#include "api/bundle.h"
#include "api/secret_spec.h"
#include "base/result.h"
#include "pki/material.h"

namespace kvsync::render::tmpl {

// Runs the templates of one resource, which share the limits of caps.h.
class Runner {
 public:
  virtual ~Runner() = default;

  // `origins` says what to call the keys whose names came from a value. It must outlive the runner.
  static std::unique_ptr<Runner> Create(pki::MaterialReader& certificates, api::Dialect dialect,
                                        const StringMap& origins);

  // Sets what the templates see as their dot.
  virtual void SetData(const api::NamedBytes& data) = 0;
  // Errors give the position, and never quote data. `place` tells the template from all others, for salts.
  virtual Result<SecretBytes> Run(std::string_view source, std::string_view place) = 0;
  // Whether the last output depends on a salt.
  virtual bool salted() const = 0;
  // Whether a shared limit has been reached, so that any further template may fail for that alone.
  virtual bool exhausted() const = 0;
};

// Errors are InvalidSpec, and give the line and column.
Result<> CheckSyntax(std::string_view source);

// Whether the output of a template with this text can depend on its place.
bool MayUsePlace(std::string_view text);

}  // namespace kvsync::render::tmpl
