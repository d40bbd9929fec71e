// PEM, PFX, DER and JWK, and what the other tools' formats make of them.

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/pkcs7.h>
#include <openssl/x509.h>

#include <algorithm>

#include "base/der.h"
#include "base/encoding.h"
#include "inputs/volume/volume.h"
#include "pki/compatible.h"
#include "pki/containers.h"
#include "pki/output.h"
#include "pki/pem.h"
#include "pki/pfx.h"
#include "tests/fuzz/fuzz.h"

namespace kvsync::fuzz {
namespace {

size_t Occurrences(std::string_view text, std::string_view part) {
  size_t count = 0;
  for (size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

void CheckPemBlocks(std::string_view text) {
  const Result<std::vector<pki::Block>> blocks = pki::ReadPem(text);
  if (!blocks) return;
  FUZZ_CHECK(blocks->size() == Occurrences(text, "-----BEGIN "));
  const SecretBytes written = pki::WritePem(*blocks);
  FUZZ_CHECK(pki::WritePem(pki::ReadPem(written.Reveal()).value()) == written);
}

size_t Naming(const pki::Omissions& omissions, std::string_view words) {
  return std::ranges::count_if(omissions, [&](const api::Bundle::Omission& each) {
    return each.message.find(words) != std::string::npos;
  });
}

bool IsAmong(const pki::Certificate& certificate, const std::vector<pki::Certificate>& others) {
  return std::ranges::any_of(
      others, [&](const pki::Certificate& each) { return X509_cmp(each.get(), certificate.get()) == 0; });
}

// The blocks that kvsync finds, and the certificates that OpenSSL finds in the PEM without its help.
std::vector<pki::Block> StoredBlocks(const SecretBytes& stored) {
  const pki::ErrorScope errors;
  pki::WorkLimit budget;
  const pki::StoredFile file = pki::OpenFile(stored, "", budget).value();
  std::vector<pki::Block> blocks = file.blocks;
  if (pki::IsPfx(stored.Reveal())) return blocks;
  const auto add = [&](const X509* certificate) {
    if (certificate != nullptr) blocks.push_back({"CERTIFICATE", pki::ToDer(i2d_X509, certificate)});
  };
  for (const pki::Block& block : pki::ReadPem(stored.Reveal()).value_or(std::vector<pki::Block>())) {
    if (block.label.ends_with("CERTIFICATE")) {
      add(pki::Owned<X509, X509_free>(FromDer(d2i_X509, block.der.Reveal())).get());
    } else if (block.label == "PKCS7") {
      const pki::Owned<PKCS7, PKCS7_free> pkcs7(FromDer(d2i_PKCS7, block.der.Reveal()));
      for (int i = 0; pkcs7 && i < sk_X509_num(pkcs7->d.sign->cert); ++i)
        add(sk_X509_value(pkcs7->d.sign->cert, i));
    }
  }
  return blocks;
}

// Each block and bag of a file that is read is either delivered or named.
void CheckNothingIsLost(const SecretBytes& stored, const pki::Material& material) {
  const pki::ErrorScope errors;
  std::vector<pki::Certificate> left_out;
  size_t key_number = 0;
  for (const pki::Block& block : StoredBlocks(stored)) {
    if (block.IsCertificate()) {
      const pki::Certificate certificate(FromDer(d2i_X509, block.der.Reveal()), X509_free);
      FUZZ_CHECK(certificate);
      if (!IsAmong(certificate, material.chain.certificates) && !IsAmong(certificate, left_out)) {
        left_out.push_back(certificate);
      }
    } else if (block.IsPrivateKey()) {
      const std::string name = fmt::format("private key {} (", ++key_number);
      if (!material.chain.key) {
        FUZZ_CHECK(material.key_is_encrypted);  // and so asking for the key is an error
      } else if (Naming(material.omitted_keys, name) == 0) {
        const pki::Key key(FromDer(d2i_AutoPrivateKey, block.der.Reveal()), EVP_PKEY_free);
        FUZZ_CHECK(key && (pki::ToDer(i2d_PrivateKey, key.get()) ==
                               pki::ToDer(i2d_PrivateKey, material.chain.key.get()) ||
                           EVP_PKEY_eq(key.get(), material.chain.key.get()) == 1));
      }
    } else {
      FUZZ_CHECK(block.label == "EC PARAMETERS" || Naming(material.omitted_from_chain, block.label) > 0);
    }
  }
  FUZZ_CHECK(Naming(material.omitted_from_chain, "the certificate \"") == left_out.size());
}

// What we deliver must read back as the same certificates and key.
bool ReadMaterial(const SecretBytes& stored) {
  Result<pki::Material> material = pki::MaterialReader().Read(stored);
  if (!material) return false;
  CheckNothingIsLost(stored, *material);
  const api::Part part = !material->chain.key                   ? api::Part::kChain
                         : material->chain.certificates.empty() ? api::Part::kPrivateKey
                                                                : api::Part::kBundle;
  const Result<SecretBytes> pem = pki::WritePart(*material, part, api::Format::kPem);
  if (!pem) return material->key_is_encrypted;
  material->pfx = {};  // so that ours is written
  const api::Format format = part == api::Part::kBundle ? api::Format::kPfx : api::Format::kPem;
  if (const Result<SecretBytes> written = pki::WritePart(*material, part, format)) {
    const Result<pki::Material> again = pki::MaterialReader().Read(*written);
    FUZZ_CHECK(again && pki::WritePart(*again, part, api::Format::kPem) == pem);
  }
  return true;
}

bool ReadJwk(std::string_view text) {
  const Result<SecretBytes> pem = pki::JwkToPem(text);
  FUZZ_CHECK(!pem || pki::ReadPem(pem->Reveal()).value().at(0).label == "PUBLIC KEY");
  return pem.has_value();
}

bool SameCertificate(const pki::Block& a, const pki::Block& b) {
  const pki::ErrorScope errors;
  const pki::Certificate first(FromDer(d2i_X509, a.der.Reveal()), X509_free);
  const pki::Certificate second(FromDer(d2i_X509, b.der.Reveal()), X509_free);
  return first && second && IsAmong(first, {second});
}

void ConvertAsOtherToolsDo(const SecretBytes& stored) {
  pki::WorkLimit work_limit;
  const api::VaultObject backing{.content_type = "application/x-pkcs12",
                                 .value = SecretBytes(Base64Encode(stored.Reveal())),
                                 .backs_certificate = true};
  const SecretBytes file =
      inputs::FileContent({.format = api::Format::kCompatible}, backing, work_limit).value_or(stored);
  pki::WorkLimit budget;
  const Result<pki::TlsValue> key = pki::TlsKey(file, file, budget);
  FUZZ_CHECK(!key || pki::ReadPem(key->pem.Reveal()).value().at(0).IsPrivateKey());
  if (const Result<pki::TlsValue> chain = pki::TlsCertificates(file, file, budget)) {
    // A class keeps every certificate.
    const std::vector<pki::Block> served = pki::ReadPem(chain->pem.Reveal()).value();
    pki::WorkLimit fresh;
    const pki::StoredFile opened = pki::OpenFile(file, "", fresh).value();
    for (const pki::Block& block : opened.blocks) {
      FUZZ_CHECK(!block.IsCertificate() || std::ranges::any_of(served, [&](const pki::Block& each) {
        return each.der == block.der || SameCertificate(each, block);
      }));
    }
  }
  for (const bool flex : {false, true}) {
    const auto origin = flex ? api::Entry::Origin::kFlexVolume : api::Entry::Origin::kProviderClass;
    const auto public_key =
        inputs::FileContent({.origin = origin}, {.type = api::ObjectType::kKey, .value = stored}, work_limit);
    FUZZ_CHECK(flex || !public_key || pki::HasPem(public_key->Reveal()));
  }
}

}  // namespace

bool Certificates(std::string_view input) {
  const SecretBytes stored{std::string(input)};
  CheckPemBlocks(input);
  ConvertAsOtherToolsDo(stored);
  const bool jwk = ReadJwk(input);
  const bool material = ReadMaterial(stored);
  // An error left in the thread's queue would be blamed on its next job.
  FUZZ_CHECK(ERR_peek_error() == 0);
  return jwk || material;
}

}  // namespace kvsync::fuzz
