#include "pki/omissions.h"

#include <openssl/evp.h>
#include <openssl/x509.h>

#include <algorithm>

#include "base/text.h"
#include "pki/material.h"

namespace kvsync::pki {
namespace {

// Such as "CN=Issuing CA,O=Contoso", with control characters escaped.
std::string NameText(const X509_NAME* name) {
  constexpr size_t kMaxNameBytes = 200;
  const Owned<BIO, BIO_free> text(BIO_new(BIO_s_mem()));
  if (!text || X509_NAME_print_ex(text.get(), name, 0, XN_FLAG_RFC2253 & ~ASN1_STRFLGS_ESC_MSB) <= 0)
    return "";
  char* data = nullptr;
  const size_t size = BIO_get_mem_data(text.get(), &data);
  return Abbreviate({data, size}, kMaxNameBytes);
}

std::string SubjectOf(const Certificate& certificate) {
  return NameText(X509_get_subject_name(certificate.get()));
}

std::string LackOfIssuer(const Chain& chain) {
  if (!chain.dead_end) return "";
  return fmt::format(R"(, which lacks the issuer "{}")",
                     NameText(X509_get_issuer_name(chain.dead_end.get())));
}

}  // namespace

Omissions OmittedCertificates(const Chain& chain) {
  Omissions omissions;
  for (const Certificate& each : chain.unrelated) {
    omissions.push_back(
        {fmt::format(R"(the certificate "{}" is left out, as it is not in the leaf's chain{})",
                     SubjectOf(each), LackOfIssuer(chain)),
         chain.dead_end != nullptr});
  }
  for (const Certificate& each : chain.superseded) {
    omissions.push_back(
        {fmt::format(R"(the certificate "{}" is left out, as another for the same key takes its place)",
                     SubjectOf(each))});
  }
  return omissions;
}

Omissions MisplacedCertificates(const Chain& chain) {
  Omissions omissions;
  if (!chain.dead_end) return omissions;
  for (const Certificate& each : chain.unrelated) {
    omissions.push_back({fmt::format(R"(the certificate "{}" is not in the leaf's chain{})", SubjectOf(each),
                                     LackOfIssuer(chain)),
                         true});
  }
  return omissions;
}

Omissions OmittedBlocks(const std::vector<Block>& blocks) {
  Omissions omissions;
  for (const Block& block : blocks) {
    // `openssl ecparam -genkey` writes the curve before the key, which names it too.
    if (block.IsCertificate() || block.IsPrivateKey() || block.label == "EC PARAMETERS") continue;
    omissions.push_back({fmt::format(R"(the {} "{}" is left out, as it is no certificate or private key)",
                                     block.is_other_bag ? "PFX bag" : "block", block.label)});
  }
  return omissions;
}

Omissions OmittedKeys(const std::vector<Block>& blocks, const Key& delivered) {
  Omissions omissions;
  if (!delivered || std::count_if(blocks.begin(), blocks.end(), std::mem_fn(&Block::IsPrivateKey)) < 2) {
    return omissions;
  }
  size_t number = 0;
  for (const Block& block : blocks) {
    if (!block.IsPrivateKey()) continue;
    ++number;
    const Key key = ParseKey(block);
    if (key && EVP_PKEY_eq(key.get(), delivered.get()) == 1) continue;
    omissions.push_back({fmt::format("private key {} ({}) is left out, as it is {}", number, block.label,
                                     key ? "not the leaf's" : "encrypted or damaged")});
  }
  return omissions;
}

}  // namespace kvsync::pki
