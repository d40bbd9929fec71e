#include "pki/output.h"

#include <algorithm>

#include "pki/pem.h"
#include "pki/pfx.h"

namespace kvsync::pki {
namespace {

using api::Format;
using api::Part;

Result<Block> LeafKeyBlock(const Material& material, Format format) {
  if (material.chain.key) return KeyBlock(material.chain.key, format);
  if (material.key_is_encrypted) {
    return InvalidValue(
        "the private key is encrypted; store it without a passphrase (`openssl pkey` removes it)");
  }
  return InvalidValue(
      "it holds no private key; a vault certificate gives its key only if its policy marks the key "
      "exportable");
}

Result<Blocks> BlocksOf(const Material& material, Part part) {
  Blocks blocks;
  if (part == Part::kPrivateKey || part == Part::kBundle) {
    blocks.push_back(KVSYNC_UNWRAP(LeafKeyBlock(material, Format::kPkcs8)));
  }
  if (part == Part::kPrivateKey) return blocks;
  if (material.chain.certificates.empty()) {
    return InvalidValue("it holds a private key but no certificate; store the two together");
  }
  for (const Certificate& certificate : material.chain.certificates) {
    blocks.push_back({std::string(kCertificateLabel), ToDer(i2d_X509, certificate.get())});
    if (part == Part::kUnset || part == Part::kLeaf) break;
  }
  return blocks;
}

}  // namespace

Result<Block> KeyBlock(const Key& key, Format format) {
  Block block;
  if (format == Format::kTraditional) {
    const bool rsa = EVP_PKEY_is_a(key.get(), "RSA") == 1;
    if (!rsa && EVP_PKEY_is_a(key.get(), "EC") != 1) {
      return InvalidValue("only RSA and EC keys have a traditional form; use keyFormat: pkcs8");
    }
    block = {rsa ? "RSA PRIVATE KEY" : "EC PRIVATE KEY", ToDer(i2d_PrivateKey, key.get())};
  } else {
    const Owned<PKCS8_PRIV_KEY_INFO, PKCS8_PRIV_KEY_INFO_free> info(EVP_PKEY2PKCS8(key.get()));
    block = {std::string(kPrivateKeyLabel), ToDer(i2d_PKCS8_PRIV_KEY_INFO, info.get())};
  }
  if (block.der.empty()) return InvalidValue("the private key is damaged; store it again");
  return block;
}

Result<> CheckPartAndFormat(Part part, Format format) {
  switch (format) {
    case Format::kUnset:
    case Format::kPem:
      return {};
    case Format::kDer:
      if (part != Part::kChain && part != Part::kBundle) return {};
      return InvalidSpec(
          "format: der holds one item; use it with part: leaf or privateKey, or use format: pem");
    case Format::kPfx:
      if (part == Part::kUnset || part == Part::kBundle) return {};
      return InvalidSpec("format: pfx holds the whole bundle; remove `part`");
    case Format::kCompatible:
      if (part != Part::kLeaf && part != Part::kBundle) return {};
      return InvalidSpec("format: compatible takes part: chain or privateKey, or no `part`");
    default:
      return InvalidSpec("a certificate's format is pem, der or pfx");
  }
}

Result<SecretBytes> WritePart(const Material& material, Part part, Format format) {
  const ErrorScope errors;
  KVSYNC_TRY(CheckPartAndFormat(part, format));
  const Blocks blocks = KVSYNC_UNWRAP(BlocksOf(material, format == Format::kPfx ? Part::kBundle : part));
  if (format == Format::kPfx) return material.pfx.empty() ? WritePfx(material.chain) : material.pfx;
  return format == Format::kDer ? blocks.front().der : WritePem(blocks);
}

Result<api::NamedBytes> WriteTls(const Material& material, Format key_format) {
  const ErrorScope errors;
  const Block key = KVSYNC_UNWRAP(LeafKeyBlock(material, key_format));
  const Blocks blocks = KVSYNC_UNWRAP(BlocksOf(material, Part::kChain));
  const std::span<const Block> chain(blocks);
  const size_t roots = material.chain.roots;
  // A self-signed leaf is in both files.
  api::NamedBytes data{{"tls.key", WritePem({&key, 1})},
                       {"tls.crt", WritePem(chain.first(std::max<size_t>(chain.size() - roots, 1)))}};
  if (roots > 0) data["ca.crt"] = WritePem(chain.last(roots));
  return data;
}

}  // namespace kvsync::pki
