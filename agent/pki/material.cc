#include "pki/material.h"

#include <algorithm>
#include <utility>

#include "base/der.h"
#include "pki/containers.h"

namespace kvsync::pki {

Key ParseKey(const Block& block) {
  const std::string_view der = block.der.Reveal();
  const unsigned char* at = Bytes(der);
  Key key(d2i_AutoPrivateKey(nullptr, &at, static_cast<long>(der.size())), EVP_PKEY_free);
  return key && IsPadding(der.substr(at - Bytes(der))) ? key : nullptr;
}

Result<Material> Assemble(const Blocks& blocks, WorkLimit& work_limit) {
  if (blocks.size() > kMaxBlocks) return InvalidValue("more than {} certificates and keys", kMaxBlocks);
  KVSYNC_TRY(work_limit.SpendOnCertificates(WorkLimit::kParse * static_cast<int64_t>(blocks.size())));
  const ErrorScope errors;
  Material material;
  std::vector<Certificate> certificates;
  std::vector<Key> keys;
  for (const Block& block : blocks) {
    if (block.IsPrivateKey() && (block.has_cipher_headers || block.label == "ENCRYPTED PRIVATE KEY")) {
      material.key_is_encrypted = true;
    } else if (block.IsPrivateKey()) {
      if (!keys.emplace_back(ParseKey(block))) {
        return InvalidValue(
            "the private key is damaged, or its {} block is not in PKCS#8, PKCS#1 or SEC 1 form",
            block.label);
      }
    } else if (block.IsCertificate()) {
      const Certificate& read = certificates.emplace_back(FromDer(d2i_X509, block.der.Reveal()), X509_free);
      if (!read || !SecondsOf(X509_get0_notAfter(read.get()))) {
        return InvalidValue("certificate {} is damaged; store the file again", certificates.size());
      }
    }
  }
  if (certificates.empty()) {
    if (keys.size() > 1) return InvalidValue("several private keys, and no certificate to choose one by");
    if (keys.empty() && !material.key_is_encrypted)
      return InvalidValue("it holds no certificate and no private key");
    if (!keys.empty()) material.chain.key = keys[0];
  } else {
    material.chain = KVSYNC_UNWRAP(BuildChain(std::move(certificates), keys, work_limit));
    material.not_after = SecondsOf(X509_get0_notAfter(material.chain.certificates[0].get()));
  }
  material.omitted_from_chain = OmittedCertificates(material.chain);
  std::ranges::move(OmittedBlocks(blocks), std::back_inserter(material.omitted_from_chain));
  material.omitted_keys = OmittedKeys(blocks, material.chain.key);
  return material;
}

Result<Material> MaterialReader::Read(const SecretBytes& stored, const SecretBytes& password) {
  for (const Known& known : known_) {
    if (known.stored.Reveal() == stored.Reveal() && known.password == password) return known.material;
  }
  const StoredFile file = KVSYNC_UNWRAP(OpenFile(stored, password.Reveal(), work_limit_));
  Material material = KVSYNC_UNWRAP(Assemble(file.blocks, work_limit_));
  material.pfx = file.pfx;
  known_.push_back({stored, password, material});
  return material;
}

void MaterialReader::NoteOmissions(const Material& material, api::Part part) {
  if (part == api::Part::kChain || part == api::Part::kBundle) NoteOmissions(material.omitted_from_chain);
  if (part == api::Part::kPrivateKey || part == api::Part::kBundle) NoteOmissions(material.omitted_keys);
}

void MaterialReader::NoteOmissions(const Omissions& omissions) {
  for (const api::Bundle::Omission& each : omissions) noted_.try_emplace(each.message, each.missing_issuer);
}

Omissions MaterialReader::TakeOmissions() {
  Omissions omissions;
  for (const auto& [message, missing_issuer] : std::exchange(noted_, {})) {
    omissions.push_back({message, missing_issuer});
  }
  return omissions;
}

}  // namespace kvsync::pki
