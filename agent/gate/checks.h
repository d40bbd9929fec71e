#pragma once

#include "api/bundle.h"
#include "api/secret_spec.h"
#include "base/result.h"

// The checks of spec.rotation. Errors are CheckFailed, and name the key and the rule, never the value.
namespace kvsync::gate {

// A key that is missing fails, unless an optional entry names it.
Result<> RunChecks(const api::SecretSpec& spec, const api::NamedBytes& data);

// Runs the checks that need no vault: those on templates that are plain text.
Result<> RunChecksOffline(const api::SecretSpec& spec);

}  // namespace kvsync::gate
