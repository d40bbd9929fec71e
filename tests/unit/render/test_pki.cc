#include "test_pki.h"

#include <openssl/pem.h>
#include <openssl/pkcs12.h>
#include <openssl/provider.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <map>
#include <stdexcept>
#include <utility>

namespace kvsync::render::test {
namespace {

using pki::Owned;
using Bio = Owned<BIO, BIO_free>;

void Require(bool done) {
  if (!done) throw std::runtime_error("OpenSSL could not make the test's material");
}

template <typename Write>
std::string Written(Write write) {
  const Bio bio(BIO_new(BIO_s_mem()));
  Require(write(bio.get()) == 1);
  char* data = nullptr;
  const size_t size = BIO_get_mem_data(bio.get(), &data);
  return {data, size};
}

Bio Reading(const std::string& text) {
  return Bio(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
}

template <typename Write>
std::string WrittenKey(Write write, const pki::Key& key, const char* passphrase) {
  return Written([&](BIO* bio) {
    return write(bio, key.get(), passphrase == nullptr ? nullptr : EVP_aes_128_cbc(), nullptr, 0, nullptr,
                 const_cast<char*>(passphrase));
  });
}

// Apart from the default context, so that the code under test gets no help with old ciphers.
OSSL_LIB_CTX* LegacyContext() {
  static const Owned<OSSL_LIB_CTX, OSSL_LIB_CTX_free> kContext(OSSL_LIB_CTX_new());
  static const Owned<OSSL_PROVIDER, OSSL_PROVIDER_unload> kModern(
      OSSL_PROVIDER_load(kContext.get(), "default"));
  static const Owned<OSSL_PROVIDER, OSSL_PROVIDER_unload> kLegacy(
      OSSL_PROVIDER_load(kContext.get(), "legacy"));
  return kContext.get();
}

}  // namespace

pki::Key NewKey(const std::string& algorithm) {
  if (algorithm == "RSA") return {EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA", size_t{2048}), EVP_PKEY_free};
  if (algorithm == "ED25519") return {EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"), EVP_PKEY_free};
  return {EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", algorithm.c_str()), EVP_PKEY_free};
}

std::string Identity::Pem() const {
  return Written([&](BIO* bio) { return PEM_write_bio_X509(bio, certificate.get()); });
}

std::string Identity::Der() const {
  return Written([&](BIO* bio) { return i2d_X509_bio(bio, certificate.get()); });
}

std::string Identity::TrustedPem() const {
  const Owned<X509, X509_free> copy(X509_dup(certificate.get()));
  Require(X509_add1_trust_object(copy.get(), OBJ_nid2obj(NID_server_auth)) == 1);
  return Written([&](BIO* bio) { return PEM_write_bio_X509_AUX(bio, copy.get()); });
}

std::string Identity::KeyPem(const char* passphrase) const {
  return WrittenKey(PEM_write_bio_PrivateKey, key, passphrase);
}

std::string Identity::TraditionalKeyPem(const char* passphrase) const {
  return WrittenKey(PEM_write_bio_PrivateKey_traditional, key, passphrase);
}

std::string Identity::PublicKeyPem() const {
  return Written([&](BIO* bio) { return PEM_write_bio_PUBKEY(bio, key.get()); });
}

Identity Issue(const std::string& name, pki::Key key, const Identity* issuer, int64_t not_after) {
  static int serial = 0;
  Identity made{std::move(key), {X509_new(), X509_free}};
  const Identity& signer = issuer == nullptr ? made : *issuer;
  X509* certificate = made.certificate.get();
  X509_set_version(certificate, X509_VERSION_3);
  ASN1_INTEGER_set(X509_get_serialNumber(certificate), ++serial);
  ASN1_TIME_set(X509_getm_notBefore(certificate), 0);
  ASN1_TIME_set(X509_getm_notAfter(certificate), not_after);
  X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC, pki::Bytes(name), -1, -1,
                             0);
  X509_set_issuer_name(certificate, X509_get_subject_name(signer.certificate.get()));
  X509_set_pubkey(certificate, made.key.get());
  const Owned<X509_EXTENSION, X509_EXTENSION_free> constraints(X509V3_EXT_conf_nid(
      nullptr, nullptr, NID_basic_constraints, name.ends_with("CA") ? "CA:TRUE" : "CA:FALSE"));
  X509_add_ext(certificate, constraints.get(), -1);
  Require(X509_sign(certificate, signer.key.get(), nullptr) > 0);
  return made;
}

const Family& FamilyOf(const std::string& algorithm) {
  static std::map<std::string, Family> families;
  Family& family = families[algorithm];
  if (family.root.key == nullptr) {
    family.root = Issue("Root CA", NewKey(algorithm), nullptr, kNotAfter + 2);
    family.intermediate = Issue("Issuing CA", NewKey(algorithm), &family.root, kNotAfter + 1);
    family.leaf = Issue("shop.example", NewKey(algorithm), &family.intermediate);
  }
  return family;
}

std::string MakePkcs7(const std::vector<Identity>& certificates) {
  const Owned<PKCS7, PKCS7_free> pkcs7(PKCS7_new());
  Require(PKCS7_set_type(pkcs7.get(), NID_pkcs7_signed) == 1 &&
          PKCS7_content_new(pkcs7.get(), NID_pkcs7_data) == 1);
  for (const Identity& each : certificates)
    Require(PKCS7_add_certificate(pkcs7.get(), each.certificate.get()) == 1);
  return Written([&](BIO* bio) { return i2d_PKCS7_bio(bio, pkcs7.get()); });
}

std::string Armored(const std::string& label, const std::string& der) {
  return Written([&](BIO* bio) {
    return PEM_write_bio(bio, label.c_str(), "", pki::Bytes(der), static_cast<long>(der.size())) > 0 ? 1 : 0;
  });
}

std::string MakePfx(const pki::Key& key, const std::vector<Identity>& certificates,
                    const PfxOptions& options) {
  const int nid = options.cipher == Cipher::kAes         ? NID_aes_256_cbc
                  : options.cipher == Cipher::kTripleDes ? NID_pbe_WithSHA1And3_Key_TripleDES_CBC
                  : options.cipher == Cipher::kRc2       ? NID_pbe_WithSHA1And40BitRC2_CBC
                                                         : -1;
  STACK_OF(PKCS7)* safes = nullptr;
  STACK_OF(PKCS12_SAFEBAG)* bags = nullptr;
  const auto seal = [&](int safe_nid) {
    if (bags == nullptr) return;
    Require(PKCS12_add_safe_ex(&safes, bags, safe_nid, options.iterations, options.password, LegacyContext(),
                               nullptr) == 1);
    sk_PKCS12_SAFEBAG_pop_free(std::exchange(bags, nullptr), PKCS12_SAFEBAG_free);
  };
  for (const Identity& each : certificates) {
    Require(PKCS12_add_cert(&bags, each.certificate.get()) != nullptr);
    if (options.safe_per_certificate) seal(nid);
  }
  seal(nid);
  std::vector<pki::Key> keys = options.further_keys;
  if (key != nullptr) keys.insert(keys.begin(), key);
  if (options.secret_bag)
    Require(PKCS12_add_secret(&bags, NID_pkcs7_data, pki::Bytes("hunter2"), 7) != nullptr);
  for (const pki::Key& each : keys) {
    Require(PKCS12_add_key_ex(&bags, each.get(), 0, options.iterations, nid, options.password,
                              LegacyContext(), nullptr) != nullptr);
  }
  seal(-1);
  const Owned<PKCS12, PKCS12_free> pfx(PKCS12_add_safes(safes, 0));
  sk_PKCS7_pop_free(safes, PKCS7_free);
  const EVP_MD* digest = options.cipher == Cipher::kAes ? EVP_sha256() : EVP_sha1();
  Require(!options.mac ||
          PKCS12_set_mac(pfx.get(), options.password, -1, nullptr, 0, options.iterations, digest) == 1);
  return Written([&](BIO* bio) { return i2d_PKCS12_bio(bio, pfx.get()); });
}

std::string OpenPfx(const std::string& pfx) {
  const Owned<PKCS12, PKCS12_free> parsed(d2i_PKCS12_bio(Reading(pfx).get(), nullptr));
  EVP_PKEY* key = nullptr;
  X509* leaf = nullptr;
  STACK_OF(X509)* issuers = nullptr;
  Require(PKCS12_parse(parsed.get(), "", &key, &leaf, &issuers) == 1);
  const Identity identity{{key, EVP_PKEY_free}, {leaf, X509_free}};
  std::string pem = identity.KeyPem() + identity.Pem();
  while (X509* issuer = sk_X509_shift(issuers)) pem += Identity{nullptr, {issuer, X509_free}}.Pem();
  sk_X509_free(issuers);
  return pem;
}

bool Handshake(const std::string& chain, const std::string& key, const std::string& ca) {
  const auto next_certificate = [](const Bio& bio) {
    return Owned<X509, X509_free>(PEM_read_bio_X509(bio.get(), nullptr, nullptr, nullptr));
  };
  const Owned<SSL_CTX, SSL_CTX_free> context(SSL_CTX_new(TLS_method()));
  const Owned<SSL, SSL_free> server(SSL_new(context.get()));
  const Bio served = Reading(chain);
  const Owned<EVP_PKEY, EVP_PKEY_free> private_key(
      PEM_read_bio_PrivateKey(Reading(key).get(), nullptr, nullptr, nullptr));
  if (SSL_use_certificate(server.get(), next_certificate(served).get()) != 1 ||
      SSL_use_PrivateKey(server.get(), private_key.get()) != 1) {
    return false;
  }
  while (const auto issuer = next_certificate(served)) SSL_add1_chain_cert(server.get(), issuer.get());

  const Owned<SSL_CTX, SSL_CTX_free> trusting(SSL_CTX_new(TLS_method()));
  X509_STORE_add_cert(SSL_CTX_get_cert_store(trusting.get()), next_certificate(Reading(ca)).get());
  const Owned<SSL, SSL_free> client(SSL_new(trusting.get()));
  SSL_set_verify(client.get(), SSL_VERIFY_PEER, nullptr);
  SSL_set1_host(client.get(), "shop.example");

  BIO* client_end = nullptr;
  BIO* server_end = nullptr;
  Require(BIO_new_bio_pair(&client_end, 0, &server_end, 0) == 1);
  SSL_set_bio(client.get(), client_end, client_end);
  SSL_set_bio(server.get(), server_end, server_end);
  for (int flight = 0; flight < 5; ++flight) {
    const bool connected = SSL_connect(client.get()) == 1;
    if (SSL_accept(server.get()) == 1 && connected) return true;
  }
  return false;
}

}  // namespace kvsync::render::test
