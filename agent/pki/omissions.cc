#include "pki/omissions.h"

#include <algorithm>

#include "base/text.h"
#include "pki/material.h"

namespace kvsync::pki {
namespace {

// Control characters are escaped, and other UTF-8 is kept.
std::string ShortName(const X509_NAME* name) {
  constexpr size_t kMaxNameBytes = 200;
  return Abbreviate(NameText(name, XN_FLAG_RFC2253 & ~ASN1_STRFLGS_ESC_MSB), kMaxNameBytes);
}

std::string Titled(const Certificate& certificate) {
  return fmt::format(R"(the certificate "{}")", ShortName(X509_get_subject_name(certificate.get())));
}

Omissions Unrelated(const Chain& chain, std::string_view fate) {
  const X509* dead_end = chain.dead_end.get();
  const std::string lack = dead_end == nullptr ? ""
                                               : fmt::format(R"(, which lacks the issuer "{}")",
                                                             ShortName(X509_get_issuer_name(dead_end)));
  Omissions omissions;
  for (const Certificate& each : chain.unrelated)
    omissions.push_back(
        {fmt::format("{} {} not in the leaf's chain{}", Titled(each), fate, lack), dead_end != nullptr});
  return omissions;
}

}  // namespace

Omissions OmittedCertificates(const Chain& chain) {
  Omissions omissions = Unrelated(chain, "is left out, as it is");
  for (const Certificate& each : chain.superseded)
    omissions.push_back({Titled(each) + " is left out, as another for the same key takes its place"});
  return omissions;
}

Omissions MisplacedCertificates(const Chain& chain) {
  return chain.dead_end ? Unrelated(chain, "is") : Omissions();
}

Omissions OmittedBlocks(const Blocks& blocks) {
  Omissions omissions;
  for (const Block& block : blocks) {
    // `openssl ecparam -genkey` writes the curve before the key, which names it too.
    if (block.IsCertificate() || block.IsPrivateKey() || block.label == "EC PARAMETERS") continue;
    omissions.push_back({fmt::format(R"(the {} "{}" is left out, as it is no certificate or private key)",
                                     block.is_other_bag ? "PFX bag" : "block", block.label)});
  }
  return omissions;
}

Omissions OmittedKeys(const Blocks& blocks, const Key& delivered) {
  Omissions omissions;
  if (!delivered || std::ranges::count_if(blocks, &Block::IsPrivateKey) < 2) return omissions;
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
