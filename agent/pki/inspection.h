#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "pki/openssl.h"
#include "pki/work_limit.h"

// What is asked of certificates and keys that need not make a chain.
namespace kvsync::pki {

// In the stored order, each once; at least one. It takes the same forms as OpenFile, and passes over keys.
Result<std::vector<Certificate>> ReadEveryCertificate(const SecretBytes& stored, WorkLimit& work_limit);

// When the last of them ends, until when a set of authorities is of some use.
std::optional<UnixSeconds> LastEnd(const std::vector<Certificate>& certificates);

// DNS names, then addresses, mailboxes and URIs.
std::vector<std::string> AlternativeNames(const Certificate& certificate);

// `key` may be null. `hash` is one of OpenSSL's names.
Result<SecretBytes> DecryptOaep(const Key& key, const char* hash, std::string_view ciphertext,
                                WorkLimit& work_limit);

}  // namespace kvsync::pki
