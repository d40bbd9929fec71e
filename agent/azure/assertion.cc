#include "azure/entra.h"

#include <openssl/rsa.h>
#include <openssl/sha.h>

#include "base/digest.h"
#include "base/encoding.h"
#include "base/json.h"
#include "pki/material.h"
#include "pki/pfx.h"

namespace kvsync::azure {
namespace {

unsigned char* Buffer(std::string& bytes) { return reinterpret_cast<unsigned char*>(bytes.data()); }

std::string Thumbprint(const X509& certificate) {
  std::string hash(SHA256_DIGEST_LENGTH, '\0');
  X509_digest(&certificate, EVP_sha256(), Buffer(hash), nullptr);
  return hash;
}

std::optional<std::string> SignPs256(EVP_PKEY& key, std::string_view message) {
  const pki::ErrorScope errors;
  const pki::Owned<EVP_MD_CTX, EVP_MD_CTX_free> context(EVP_MD_CTX_new());
  EVP_PKEY_CTX* options = nullptr;
  std::string signature(EVP_PKEY_get_size(&key), '\0');
  size_t size = signature.size();
  const bool made =
      context && EVP_DigestSignInit(context.get(), &options, EVP_sha256(), nullptr, &key) == 1 &&
      EVP_PKEY_CTX_set_rsa_padding(options, RSA_PKCS1_PSS_PADDING) == 1 &&
      EVP_PKEY_CTX_set_rsa_pss_saltlen(options, RSA_PSS_SALTLEN_DIGEST) == 1 &&
      EVP_DigestSign(context.get(), Buffer(signature), &size, pki::Bytes(message), message.size()) == 1;
  return made ? std::optional(signature.substr(0, size)) : std::nullopt;
}

}  // namespace

Result<SecretBytes> SignAssertion(const api::Identity& identity, std::string_view password_source,
                                  UnixSeconds now) {
  // Signing with a huge key would hold a worker that every tenant shares.
  constexpr int kMaxKeyBits = 8192;
  const auto unusable = [&](std::string_view problem) {
    return Fail(Reason::kCredentialNotFound, Next::kWait,
                "the certificate of {} is unusable: {}. Store the certificate with its RSA private key, as "
                "PEM or as a PFX{}",
                identity.description, problem,
                identity.password.empty() ? fmt::format(", and give a PFX's password in {}", password_source)
                                          : fmt::format(". The password in {} must be in UTF-8 with no added "
                                                        "space, and only a protected PFX takes one",
                                                        password_source));
  };
  const Result<pki::Material> material = pki::MaterialReader().Read(identity.secret, identity.password);
  if (!material) {
    const bool locked = material.error().facts().contains(pki::kLockedFact);
    return unusable(locked ? "the PFX is protected by a password" : material.error().message());
  }
  const pki::Chain& chain = material->chain;
  if (chain.certificates.empty()) return unusable("there is only a key");
  if (!chain.key)
    return unusable(material->key_is_encrypted ? "its key is encrypted" : "it has no private key");
  if (EVP_PKEY_is_a(chain.key.get(), "RSA") != 1 || EVP_PKEY_get_bits(chain.key.get()) > kMaxKeyBits) {
    return unusable(fmt::format("its key is not RSA of at most {} bits", kMaxKeyBits));
  }

  // The chain is public, and lets an application trust the subject name and issuer in place of one
  // thumbprint.
  Value encoded_chain = Value::Array();
  for (const pki::Certificate& certificate : chain.certificates)
    encoded_chain.Push(Base64Encode(pki::ToDer(i2d_X509, certificate.get()).Reveal()));
  const Value header = Value::Object({{"alg", "PS256"},
                                      {"typ", "JWT"},
                                      {"x5t#S256", Base64UrlEncode(Thumbprint(*chain.certificates[0]))},
                                      {"x5c", encoded_chain}});
  const Value claims = Value::Object({{"aud", TokenUrl(identity)},
                                      {"iss", identity.client_id},
                                      {"sub", identity.client_id},
                                      {"jti", HexEncode(RandomBytes(16).Reveal())},
                                      {"nbf", now},
                                      {"iat", now},
                                      {"exp", now + 600}});
  const std::string message =
      fmt::format("{}.{}", Base64UrlEncode(ToJson(header)), Base64UrlEncode(ToJson(claims)));
  const std::optional<std::string> signature = SignPs256(*chain.key, message);
  if (!signature) return unusable("its key cannot sign");
  return SecretBytes(fmt::format("{}.{}", message, Base64UrlEncode(*signature)));
}

}  // namespace kvsync::azure
