#pragma once

#include "api/secret_spec.h"
#include "pki/work_limit.h"

namespace kvsync::inputs {

// The bytes that the other tool writes for an entry of its volume. Errors are InvalidValue. render::Render
// cannot stand in: it takes combinations that the Azure provider refuses, and its errors name other fields.
Result<SecretBytes> FileContent(const api::Entry& entry, const api::VaultObject& object,
                                pki::WorkLimit& work_limit);

}  // namespace kvsync::inputs
