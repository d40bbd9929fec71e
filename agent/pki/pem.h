#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/secret_bytes.h"

namespace kvsync::pki {

inline constexpr std::string_view kCertificateLabel = "CERTIFICATE";
inline constexpr std::string_view kPrivateKeyLabel = "PRIVATE KEY";
inline constexpr std::string_view kRevocationListLabel = "X509 CRL";

// One item of a PEM text or a PFX.
struct Block {
  bool IsCertificate() const { return label == kCertificateLabel; }
  bool IsPrivateKey() const { return label.ends_with(kPrivateKeyLabel); }

  std::string label;
  SecretBytes der;
  bool has_cipher_headers = false;  // a traditional encrypted key, whose `der` is left empty
  bool is_other_bag = false;  // of a PFX, with no certificate or key; `label` is its type, and `der` is empty
};

using Blocks = std::vector<Block>;

// Ask this before decoding base64: in the URL alphabet, PEM without padding would decode, to nonsense.
bool HasPem(std::string_view text);

// Ignores the text around blocks, and does not depend on line breaks, which the Azure portal turns into
// spaces. A damaged BEGIN or END line is an error, so that no block passes for such text.
Result<Blocks> ReadPem(std::string_view text);

SecretBytes WritePem(std::span<const Block> blocks);

}  // namespace kvsync::pki
