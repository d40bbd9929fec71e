#pragma once

#include <string>
#include <vector>

#include "pki/openssl.h"

// Makes certificates and keys with OpenSSL's own writers, independently of the code under test.
namespace kvsync::render::test {

// "RSA", "ED25519" or a curve's name.
pki::Key NewKey(const std::string& algorithm);

struct Identity {
  std::string Pem() const;
  std::string Der() const;
  std::string TrustedPem() const;  // with OpenSSL's trust settings
  std::string KeyPem(const char* passphrase = nullptr) const;
  std::string TraditionalKeyPem(const char* passphrase = nullptr) const;
  std::string PublicKeyPem() const;

  pki::Key key;
  pki::Certificate certificate;
};

inline constexpr int64_t kNotAfter = 4'000'000'000;

// Self-signed if there is no issuer. Names that end in "CA" make authorities.
Identity Issue(const std::string& name, pki::Key key, const Identity* issuer, int64_t not_after = kNotAfter);

struct Family {
  Identity root;
  Identity intermediate;
  Identity leaf;  // for shop.example
};

// Made once for each algorithm.
const Family& FamilyOf(const std::string& algorithm);

// In DER, as in a .p7b file.
std::string MakePkcs7(const std::vector<Identity>& certificates);

// A PEM block.
std::string Armored(const std::string& label, const std::string& der);

enum class Cipher : uint8_t { kNone, kAes, kTripleDes, kRc2 };

struct PfxOptions {
  Cipher cipher = Cipher::kAes;
  const char* password = "";
  int iterations = 2;
  bool mac = true;
  bool safe_per_certificate = false;
  std::vector<pki::Key> further_keys;
  bool secret_bag = false;
};

// Binary, with the certificates in the order given. The key may be null.
std::string MakePfx(const pki::Key& key, const std::vector<Identity>& certificates,
                    const PfxOptions& options = {});

// The key and the certificates that OpenSSL's own reader finds, as PEM.
std::string OpenPfx(const std::string& pfx);

// Whether a client that trusts only `ca` accepts this server as shop.example.
bool Handshake(const std::string& chain, const std::string& key, const std::string& ca);

}  // namespace kvsync::render::test
