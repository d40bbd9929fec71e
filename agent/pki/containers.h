#pragma once

#include <string_view>

#include "base/result.h"
#include "pki/pem.h"
#include "pki/work_limit.h"

namespace kvsync::pki {

// Replaces each PKCS#7 and PFX block with its contents, and gives every certificate a CERTIFICATE block of
// its own. The bytes say what a block holds, since certutil labels any file CERTIFICATE. Other blocks are
// kept.
Result<Blocks> Unwrap(const Blocks& blocks, std::string_view password, WorkLimit& work_limit);

struct StoredFile {
  Blocks blocks;    // unwrapped, in the stored order
  SecretBytes pfx;  // in binary, if the file is one PFX and nothing else
};

// Takes PEM, or a PFX, PKCS#7 or certificates in DER, as it is or in base64. The bytes say which, since
// content types are often missing or wrong. A block of an unknown kind is an error that names its label.
Result<StoredFile> OpenFile(const SecretBytes& stored, std::string_view password, WorkLimit& work_limit);

}  // namespace kvsync::pki
