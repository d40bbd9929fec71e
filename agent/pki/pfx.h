#pragma once

#include <string_view>

#include "base/result.h"
#include "pki/chain.h"
#include "pki/pem.h"

namespace kvsync::pki {

bool IsPfx(std::string_view der);

// The fact that an error has if the file needs a password, and none was given.
inline constexpr std::string_view kLockedFact = "locked";

// Gives a block for every bag of a PKCS#12 file, however they are laid out. An empty password stands
// for both the empty and the null one.
Result<Blocks> ReadPfx(std::string_view der, std::string_view password, WorkLimit& work_limit);

// Writes a PFX with an empty password, in the same bytes each time. The chain must have its key.
Result<SecretBytes> WritePfx(const Chain& chain);

// PKCS#12 files for Java, with AES-256 and SHA-256, in the same bytes each time. `alias` may be empty.
Result<SecretBytes> WriteKeystore(const Chain& chain, std::string_view alias, std::string_view password,
                                  WorkLimit& work_limit);
Result<SecretBytes> WriteTruststore(const std::vector<Certificate>& certificates, std::string_view password,
                                    WorkLimit& work_limit);

}  // namespace kvsync::pki
