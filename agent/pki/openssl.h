#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>
#include <string_view>

#include "base/secret_bytes.h"

namespace kvsync::pki {

template <auto Free>
struct Freer {
  template <typename T>
  void operator()(T* object) const {
    Free(object);
  }
};

template <typename T, auto Free>
using Owned = std::unique_ptr<T, Freer<Free>>;

using Certificate = std::shared_ptr<X509>;
using Key = std::shared_ptr<EVP_PKEY>;

// Empties the thread's OpenSSL error queue on leaving a scope, so that the next user of the thread does not
// take our errors for its own.
struct ErrorScope {
  ~ErrorScope();
};

inline const unsigned char* Bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

// Whether this is only what tools leave after the end of a DER file.
inline bool IsPadding(std::string_view rest) {
  return rest.find_first_not_of(std::string_view("\0\t\n\r ", 5)) == std::string_view::npos;
}

// Calls one of OpenSSL's i2d functions. Empty on failure.
template <typename T>
SecretBytes ToDer(int (*write)(const T*, unsigned char**), const T* object) {
  const int size = object == nullptr ? 0 : write(object, nullptr);
  if (size <= 0) return {};
  std::string der(size, '\0');
  auto* at = reinterpret_cast<unsigned char*>(der.data());
  write(object, &at);
  return SecretBytes(std::move(der));
}

}  // namespace kvsync::pki
