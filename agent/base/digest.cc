#include "base/digest.h"

#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <array>
#include <cstdlib>

#include "base/encoding.h"

namespace kvsync {
namespace {

using Hash = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

// These calls fail only without memory or entropy, and a wrong digest could share access between tenants.
void Require(bool succeeded) {
  if (!succeeded) std::abort();
}

std::string Hex(const Hash& hash) {
  return HexEncode({reinterpret_cast<const char*>(hash.data()), hash.size()});
}

}  // namespace

Digest& Digest::Add(std::string_view field) {
  const std::string length = std::to_string(field.size());
  if (const size_t needed = message_.size() + length.size() + 1 + field.size();
      needed > message_.capacity()) {
    // Growing in place would leave earlier fields behind in freed memory.
    std::string larger;
    larger.reserve(2 * needed);
    larger.append(message_).swap(message_);
    Wipe(larger);
  }
  message_.append(length).append(1, ':').append(field);
  return *this;
}

std::string Digest::Sha256() const {
  Hash hash{};
  Require(SHA256(reinterpret_cast<const unsigned char*>(message_.data()), message_.size(), hash.data()) !=
          nullptr);
  return Hex(hash);
}

std::string Digest::Hmac(const SecretBytes& key) const {
  Hash hash{};
  Require(HMAC(EVP_sha256(), key.Reveal().data(), static_cast<int>(key.size()),
               reinterpret_cast<const unsigned char*>(message_.data()), message_.size(), hash.data(),
               nullptr) != nullptr);
  return Hex(hash);
}

std::string HashOf(const char* algorithm, std::string_view bytes) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> hash{};
  size_t size = 0;
  Require(EVP_Q_digest(nullptr, algorithm, nullptr, bytes.data(), bytes.size(), hash.data(), &size) == 1);
  return {reinterpret_cast<const char*>(hash.data()), size};
}

SecretBytes RandomBytes(size_t count) {
  std::string bytes(count, '\0');
  Require(RAND_bytes(reinterpret_cast<unsigned char*>(bytes.data()), static_cast<int>(count)) == 1);
  return SecretBytes(std::move(bytes));
}

}  // namespace kvsync
