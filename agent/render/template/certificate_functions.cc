#include <algorithm>
#include <array>

#include "base/encoding.h"
#include "base/text.h"
#include "pki/containers.h"
#include "pki/inspection.h"
#include "pki/output.h"
#include "pki/pem.h"
#include "pki/pfx.h"
#include "render/template/functions.h"

namespace kvsync::render::tmpl {
namespace {

// The file is the last argument, and a password may come before it.
template <api::Part Wanted>
Out FromPfx(const Call& call) {
  const SecretBytes password = call.arguments.size() > 1 ? call.arguments[0].bytes() : SecretBytes();
  const pki::Material material =
      KVSYNC_UNWRAP(call.certificates.Read(call.arguments.back().bytes(), password));
  call.certificates.NoteOmissions(material, Wanted);
  return pki::WritePart(material, Wanted, api::Format::kPem).map([](const SecretBytes& pem) {
    return Datum::Text(pem);
  });
}

Out FilterPem(const Call& call) {
  if (!call.Text(1).empty() && !pki::HasPem(call.Text(1))) {
    return InvalidValue(
        "the argument is not PEM; pass a PFX through pkcs12cert or pkcs12key, or base64 through b64dec");
  }
  std::vector<pki::Block> blocks = KVSYNC_UNWRAP(pki::ReadPem(call.Text(1)));
  const std::string label = Upper(call.Text(0));
  // Certificates come under other labels too, and a PFX under this one.
  if (label == pki::kCertificateLabel)
    blocks = KVSYNC_UNWRAP(pki::Unwrap(blocks, "", call.certificates.work_limit()));
  std::erase_if(blocks, [&](const pki::Block& block) { return block.label != label; });
  if (std::ranges::any_of(blocks, &pki::Block::has_cipher_headers))
    return InvalidValue("the private key is encrypted; store it without a passphrase");
  return Datum::Text(pki::WritePem(blocks));
}

Out FilterChain(const Call& call) {
  const std::string_view wanted = call.Text(0);
  if (wanted != "leaf" && wanted != "intermediate" && wanted != "root")
    return InvalidValue("the first argument must be leaf, intermediate or root");
  const pki::Material material = KVSYNC_UNWRAP(call.certificates.Read(call.arguments[1].bytes()));
  call.certificates.NoteOmissions(material, api::Part::kChain);
  const std::vector<pki::Certificate>& chain = material.chain.certificates;
  pki::Blocks blocks;
  for (size_t i = 0; i < chain.size(); ++i) {
    if (wanted == (i + material.chain.roots >= chain.size() ? "root" : i == 0 ? "leaf" : "intermediate"))
      blocks.push_back({std::string(pki::kCertificateLabel), pki::ToDer(i2d_X509, chain[i].get())});
  }
  return Datum::Text(pki::WritePem(blocks));
}

Out SubjectNames(const Call& call) {
  const auto certificates =
      KVSYNC_UNWRAP(pki::ReadEveryCertificate(call.arguments[0].bytes(), call.certificates.work_limit()));
  Datum::List names;
  for (std::string& name : pki::AlternativeNames(certificates[0]))
    names.push_back(Datum::Text(std::move(name)));
  return Datum::FromList(std::move(names));
}

Out AsBase64(const Result<SecretBytes>& store) {
  return store.map([](const SecretBytes& der) { return Datum::Text(Base64Encode(der.Reveal())); });
}

// Its arguments are certificates, a key, and perhaps a password.
template <bool WithChain>
Out Keystore(const Call& call) {
  call.allowance.salted = true;
  const SecretBytes both(fmt::format("{}\n{}", call.Text(0), call.Text(1)));
  pki::Material material = KVSYNC_UNWRAP(call.certificates.Read(both));
  if (WithChain) call.certificates.NoteOmissions(material, api::Part::kBundle);
  if (!WithChain && !material.chain.certificates.empty()) material.chain.certificates.resize(1);
  return AsBase64(pki::WriteKeystore(material.chain, "", call.arguments.size() > 2 ? call.Text(2) : "",
                                     call.certificates.work_limit()));
}

Out Truststore(const Call& call) {
  call.allowance.salted = true;
  pki::WorkLimit& limit = call.certificates.work_limit();
  const auto certificates = KVSYNC_UNWRAP(pki::ReadEveryCertificate(call.arguments[0].bytes(), limit));
  return AsBase64(pki::WriteTruststore(certificates, call.arguments.size() > 1 ? call.Text(1) : "", limit));
}

template <bool Private>
Out FromJwk(const Call& call) {
  KVSYNC_TRY(call.certificates.work_limit().SpendOnCertificates(pki::WorkLimit::kVerify));
  return Datum::Text(KVSYNC_UNWRAP(pki::JwkToPem(call.Text(0), Private)));
}

// Its arguments are a scheme, a hash, the ciphertext and a private key.
Out RsaDecrypt(const Call& call) {
  if (call.Text(0) == "None") return call.arguments[2];
  if (call.Text(0) != "RSA-OAEP") return InvalidValue("the scheme must be RSA-OAEP or None");
  const char* hash = call.Text(1) == "SHA1" ? "SHA1" : call.Text(1) == "SHA512" ? "SHA512" : "SHA256";
  const pki::Material material = KVSYNC_UNWRAP(call.certificates.Read(call.arguments[3].bytes()));
  return Datum::Text(KVSYNC_UNWRAP(
      pki::DecryptOaep(material.chain.key, hash, call.Text(2), call.certificates.work_limit())));
}

constexpr auto kCertificateFunctions = std::to_array<Function>({
    {"pkcs12key", "t", FromPfx<api::Part::kPrivateKey>},
    {"pkcs12keyPass", "tt", FromPfx<api::Part::kPrivateKey>},
    {"pkcs12cert", "t", FromPfx<api::Part::kChain>},
    {"pkcs12certPass", "tt", FromPfx<api::Part::kChain>},
    {"filterPEM", "tt", FilterPem},
    {"filterCertChain", "tt", FilterChain},
    {"certSANs", "t", SubjectNames},
    {"pemToPkcs12", "tt", Keystore<false>},
    {"pemToPkcs12Pass", "ttt", Keystore<false>},
    {"fullPemToPkcs12", "tt", Keystore<true>},
    {"fullPemToPkcs12Pass", "ttt", Keystore<true>},
    {"pemTruststoreToPKCS12", "t", Truststore},
    {"pemTruststoreToPKCS12Pass", "tt", Truststore},
    {"jwkPublicKeyPem", "t", FromJwk<false>},
    {"jwkPrivateKeyPem", "t", FromJwk<true>},
    {"rsaDecrypt", "tttt", RsaDecrypt},
});

}  // namespace

std::span<const Function> CertificateFunctions() { return kCertificateFunctions; }

}  // namespace kvsync::render::tmpl
