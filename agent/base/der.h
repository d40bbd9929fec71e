#pragma once

#include <openssl/pem.h>

#include <memory>
#include <string_view>

namespace kvsync {

// Calls one of OpenSSL's d2i functions. The caller owns the result, which is null on failure.
template <typename T>
T* FromDer(T* (*read)(T**, const unsigned char**, long), std::string_view der) {
  const auto* at = reinterpret_cast<const unsigned char*>(der.data());
  return read(nullptr, &at, static_cast<long>(der.size()));
}

// OpenSSL's reader of the text, which must outlive it.
inline std::shared_ptr<BIO> OpenPem(std::string_view pem) {
  return {BIO_new_mem_buf(pem.empty() ? "" : pem.data(), static_cast<int>(pem.size())), BIO_free};
}

// Without this callback, OpenSSL would ask the terminal for an encrypted key's password.
inline int NoPassphrase(char*, int, int, void*) { return -1; }

// The first private key in the text; null if there is none, or it is encrypted.
inline std::shared_ptr<EVP_PKEY> PemKey(std::string_view pem) {
  return {PEM_read_bio_PrivateKey(OpenPem(pem).get(), nullptr, NoPassphrase, nullptr), EVP_PKEY_free};
}

}  // namespace kvsync
