#pragma once

#include <optional>
#include <string_view>

#include "base/clock.h"
#include "base/result.h"
#include "pki/omissions.h"
#include "pki/work_limit.h"

// Certificates in the bytes that the Secrets Store CSI Driver and its Azure provider give. Unlike a Chain,
// these keep every stored certificate. The one difference from those tools is that the leaf always comes
// first.
namespace kvsync::pki {

// The content types of a certificate's backing secret.
inline constexpr std::string_view kPemContentType = "application/x-pem-file";
inline constexpr std::string_view kPfxContentType = "application/x-pkcs12";

// The PEM has the keys in PKCS#8, then the certificates. Both fail if the new form would lose something.
Result<SecretBytes> PfxToPem(const SecretBytes& pfx, WorkLimit& work_limit);
Result<SecretBytes> PemToPfx(const SecretBytes& pem, WorkLimit& work_limit);

struct TlsValue {
  SecretBytes pem;
  Omissions omissions;
  std::optional<UnixSeconds> not_after;  // the leaf's, for tls.crt
};

// These make tls.crt and tls.key, each from its own `file`. The other file, which may be the same, only helps
// to find the leaf and its key. The caller must check that the two results match.
Result<TlsValue> TlsCertificates(const SecretBytes& file, const SecretBytes& key_file, WorkLimit& work_limit);
Result<TlsValue> TlsKey(const SecretBytes& file, const SecretBytes& certificate_file, WorkLimit& work_limit);

}  // namespace kvsync::pki
