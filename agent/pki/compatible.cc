#include "pki/compatible.h"

#include <algorithm>

#include "base/der.h"
#include "pki/containers.h"
#include "pki/material.h"
#include "pki/output.h"

namespace kvsync::pki {
namespace {

Blocks Only(bool (Block::*is_wanted)() const, Blocks blocks) {
  std::erase_if(blocks, std::not_fn(is_wanted));
  return blocks;
}

Blocks Joined(Blocks first, const Blocks& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// The chain, then the other stored certificates.
Blocks LeafFirst(const Chain& chain, Blocks others) {
  Blocks ordered;
  for (const Certificate& certificate : chain.certificates) {
    ordered.push_back({std::string(kCertificateLabel), ToDer(i2d_X509, certificate.get())});
    std::erase_if(others, [&](const Block& block) { return block.der == ordered.back().der; });
  }
  return Joined(std::move(ordered), others);
}

// The provider sorts a PFX only if its certificates form a single path.
Blocks InPfxOrder(const Chain& chain, const Blocks& stored) {
  Blocks ordered = LeafFirst(chain, stored);
  const bool single_path = !chain.branches && chain.certificates.size() == stored.size();
  if (single_path || stored[0].der != ordered[0].der) return ordered;
  return stored;
}

// The leaf's key, any other keys, and the certificates.
Result<Blocks> PfxContents(const Blocks& bags, WorkLimit& work_limit) {
  const Material material = KVSYNC_UNWRAP(Assemble(bags, work_limit));
  std::vector<Key> keys;
  if (material.chain.key) keys.push_back(material.chain.key);
  if (!material.omitted_keys.empty()) {
    for (const Block& bag : Only(&Block::IsPrivateKey, bags)) {
      const Key key = ParseKey(bag);
      if (key && EVP_PKEY_eq(key.get(), keys[0].get()) != 1) keys.push_back(key);
    }
  }
  Blocks blocks;
  for (const Key& key : keys) {
    blocks.push_back(KVSYNC_UNWRAP(KeyBlock(key)));
  }
  return Joined(std::move(blocks), InPfxOrder(material.chain, Only(&Block::IsCertificate, bags)));
}

// A volume has nobody to warn, so its files are whole or not written.
Result<> Refuse(const Omissions& omissions) {
  if (omissions.empty()) return {};
  return InvalidValue("it cannot be converted whole: {}; store the certificate without that",
                      omissions[0].message);
}

// The blocks of the other file, or none if it has a fault of its own.
Blocks BlocksOfOther(const SecretBytes& other, const SecretBytes& file, const StoredFile& opened,
                     WorkLimit& work_limit) {
  return other == file ? opened.blocks : OpenFile(other, "", work_limit).value_or(StoredFile()).blocks;
}

// Where the keys leave a choice of leaves, the last key decides, as it is the one that the driver takes.
Result<Material> PairUp(const Blocks& certificates, const Blocks& keys, WorkLimit& work_limit) {
  Result<Material> material = Assemble(Joined(certificates, keys), work_limit);
  if (material || keys.size() < 2) return material;
  return Assemble(Joined(certificates, {keys.back()}), work_limit);
}

}  // namespace

Result<SecretBytes> PfxToPem(const SecretBytes& pfx, WorkLimit& work_limit) {
  const ErrorScope errors;
  const StoredFile file = KVSYNC_UNWRAP(OpenFile(pfx, "", work_limit));
  if (file.pfx.empty()) return InvalidValue("it is not one whole PFX; import the certificate again");
  KVSYNC_TRY(Refuse(OmittedBlocks(file.blocks)));
  return PfxContents(file.blocks, work_limit).map(WritePem);
}

Result<SecretBytes> PemToPfx(const SecretBytes& pem, WorkLimit& work_limit) {
  const ErrorScope errors;
  const StoredFile file = KVSYNC_UNWRAP(OpenFile(pem, "", work_limit));
  KVSYNC_TRY(Refuse(OmittedBlocks(file.blocks)));
  Material material = KVSYNC_UNWRAP(Assemble(file.blocks, work_limit));
  KVSYNC_TRY(Refuse(material.omitted_keys));
  Chain& chain = material.chain;
  for (const std::vector<Certificate>* others : {&chain.superseded, &chain.unrelated}) {
    chain.certificates.insert(chain.certificates.end(), others->begin(), others->end());
  }
  return WritePart(material, api::Part::kBundle, api::Format::kPfx);
}

Result<TlsValue> TlsCertificates(const SecretBytes& file, const SecretBytes& key_file,
                                 WorkLimit& work_limit) {
  const ErrorScope errors;
  const StoredFile opened = KVSYNC_UNWRAP(OpenFile(file, "", work_limit));
  Blocks certificates = Only(&Block::IsCertificate, opened.blocks);
  if (certificates.empty()) return InvalidValue("it holds no certificate");
  TlsValue value{.omissions = OmittedBlocks(opened.blocks)};

  // One certificate has no order, and needs no key to be known as the leaf.
  const Blocks keys = certificates.size() == 1
                          ? Blocks()
                          : Only(&Block::IsPrivateKey, BlocksOfOther(key_file, file, opened, work_limit));
  Result<Material> material = PairUp(certificates, keys, work_limit);
  if (!material && !keys.empty()) material = Assemble(certificates, work_limit);
  if (material) {
    const Chain& chain = material->chain;
    const Certificate first(FromDer(d2i_X509, certificates[0].der.Reveal()), X509_free);
    if (!opened.pfx.empty()) {
      certificates = InPfxOrder(chain, certificates);
    } else if (!HoldsKey(first, X509_get0_pubkey(chain.certificates[0].get()))) {
      certificates = LeafFirst(chain, certificates);
    }
    value.not_after = material->not_after;
    std::ranges::move(MisplacedCertificates(chain), std::back_inserter(value.omissions));
  }
  value.pem = WritePem(certificates);
  return value;
}

Result<TlsValue> TlsKey(const SecretBytes& file, const SecretBytes& certificate_file, WorkLimit& work_limit) {
  const ErrorScope errors;
  const StoredFile opened = KVSYNC_UNWRAP(OpenFile(file, "", work_limit));
  const Blocks keys = Only(&Block::IsPrivateKey, opened.blocks);
  if (keys.empty()) {
    return InvalidValue(
        "it holds no private key; use objectType secret, and a certificate whose key is exportable");
  }
  if (keys.size() > kMaxBlocks || !work_limit.Spend(WorkLimit::kParse * static_cast<int64_t>(keys.size()))) {
    return InvalidValue("too many keys for one resource; store each certificate with its own key only");
  }
  Key key;
  if (keys.size() > 1) {
    const Blocks certificates =
        Only(&Block::IsCertificate, BlocksOfOther(certificate_file, file, opened, work_limit));
    key = PairUp(certificates, keys, work_limit).value_or(Material()).chain.key;
  }
  if (!key) key = ParseKey(keys.back());
  if (!key) return InvalidValue("the private key is encrypted or damaged; store it without a passphrase");

  TlsValue value{.omissions = OmittedKeys(keys, key)};
  if (file != certificate_file) {
    std::ranges::move(OmittedBlocks(opened.blocks), std::back_inserter(value.omissions));
  }
  Result<Block> block = KeyBlock(key, api::Format::kTraditional);
  // Keys other than RSA and EC have no traditional form.
  if (!block) block = keys.size() == 1 && opened.pfx.empty() ? keys[0] : KeyBlock(key);
  KVSYNC_TRY(block);
  value.pem = WritePem({&*block, 1});
  return value;
}

}  // namespace kvsync::pki
