#include "inputs/volume/volume.h"

#include "base/encoding.h"
#include "base/json.h"
#include "base/text.h"
#include "pki/compatible.h"
#include "pki/output.h"
#include "pki/pem.h"

namespace kvsync::inputs {
namespace {

using api::Decode;
using Blocks = std::vector<pki::Block>;

Result<SecretBytes> Decoded(const SecretBytes& value, Decode decode) {
  if (decode == Decode::kNone) return value;
  const std::string_view text = WithoutBom(value.Reveal());
  if (pki::HasPem(text)) return InvalidValue("it is PEM text already; remove objectEncoding");
  std::optional<std::string> bytes = decode == Decode::kBase64 ? Base64Decode(text) : HexDecode(text);
  if (bytes) return SecretBytes(std::move(*bytes));
  return InvalidValue("not valid {}; correct the value, or remove objectEncoding",
                      decode == Decode::kBase64 ? "base64" : "hex");
}

Result<SecretBytes> Modulus(const SecretBytes& jwk) {
  const Value key = ParseJson(jwk.Reveal()).value_or(Value());
  if (!key["n"].text().empty()) return SecretBytes(key["n"].text());
  return InvalidValue(
      "azure/kv gives a key's modulus, which only RSA keys have; mount others through a KeyVaultSecret");
}

// For the secret that the vault keeps for a certificate.
Result<SecretBytes> BackingContent(const api::Entry& entry, const api::VaultObject& secret,
                                   pki::WorkLimit& work_limit) {
  const bool pem = secret.content_type == pki::kPemContentType;
  if (!pem && secret.content_type != pki::kPfxContentType) {
    return InvalidValue(
        "it belongs to a certificate, but its content type is neither {} nor {}; import the certificate "
        "again",
        pki::kPemContentType, pki::kPfxContentType);
  }
  const bool convert = entry.format == api::Format::kCompatible;
  if (entry.decode == Decode::kNone)
    return convert && !pem ? pki::PfxToPem(secret.value, work_limit) : secret.value;
  if (!convert || entry.decode != Decode::kBase64) {
    return InvalidValue(
        "objectEncoding cannot decode a certificate in this form. Remove it, or for a binary PFX set "
        "objectFormat pfx and objectEncoding base64");
  }
  return pem ? pki::PemToPfx(secret.value, work_limit) : Decoded(secret.value, Decode::kBase64);
}

}  // namespace

Result<SecretBytes> FileContent(const api::Entry& entry, const api::VaultObject& object,
                                pki::WorkLimit& work_limit) {
  if (entry.origin == api::Entry::Origin::kFlexVolume)
    return object.type == api::ObjectType::kKey ? Modulus(object.value) : object.value;
  if (object.type == api::ObjectType::kCertificate)
    return pki::WritePem(Blocks{{std::string(pki::kCertificateLabel), object.value}});
  if (object.type == api::ObjectType::kKey) {
    if (Result<SecretBytes> pem = pki::JwkToPem(object.value.Reveal())) return pem;
    return InvalidValue("it has no public half to write as PEM; use an RSA or EC key");
  }
  return object.backs_certificate ? BackingContent(entry, object, work_limit)
                                  : Decoded(object.value, entry.decode);
}

}  // namespace kvsync::inputs
