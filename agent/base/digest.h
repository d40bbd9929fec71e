#pragma once

#include <string>
#include <string_view>

#include "base/secret_bytes.h"

namespace kvsync {

// Hashes a sequence of fields, so that ("ab", "c") and ("a", "bc") differ. Results are hex.
class Digest {
 public:
  ~Digest() { Wipe(message_); }

  Digest& Add(std::string_view field);

  // If a field is secret, this must not leave the process: it would confirm a guess.
  std::string Sha256() const;
  std::string Hmac(const SecretBytes& key) const;

 private:
  std::string message_;
};

// The plain hash of some bytes, by OpenSSL's name for the algorithm. The caution on Digest::Sha256 holds here
// too.
std::string HashOf(const char* algorithm, std::string_view bytes);

// From the system's secure generator.
SecretBytes RandomBytes(size_t count);

}  // namespace kvsync
