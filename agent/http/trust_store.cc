#include "http/trust_store.h"

#include <openssl/err.h>
#include <openssl/x509.h>

#include "base/file.h"
#include "base/text.h"
#include "http/root_bundle.h"

namespace kvsync::http {
namespace {

constexpr const char* kSystemBundle = "/etc/ssl/certs/ca-certificates.crt";

}  // namespace

bool PemEndedCleanly() { return ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE; }

Certificates ParseCertificates(std::string_view pem) {
  const std::shared_ptr<BIO> input = OpenPem(pem);
  if (!input) return {};
  Certificates certificates;
  while (X509* certificate = PEM_read_bio_X509_AUX(input.get(), nullptr, nullptr, nullptr)) {
    certificates.emplace_back(certificate, X509_free);
  }
  if (!PemEndedCleanly()) certificates.clear();
  ERR_clear_error();
  return certificates;
}

Result<std::shared_ptr<TrustStore>> TrustStore::Load(const TlsOptions& options) {
  auto trust = std::make_shared<TrustStore>();
  if (!options.roots_pem.empty()) {
    trust->extra_ = ParseCertificates(options.roots_pem);
    if (trust->extra_.empty()) {
      return InvalidSpec("the CA certificates are damaged or not PEM: each must start a line with {}",
                         "-----BEGIN CERTIFICATE-----");
    }
  }
  if (options.system_roots) {
    const std::string chosen = Env("SSL_CERT_FILE");
    if (!chosen.empty()) {
      const Result<SecretBytes> text = ReadFile(chosen);
      if (!text) return InvalidSpec("SSL_CERT_FILE: {}", text.error().message());
    }
    trust->system_ = RootBundle::Shared(chosen.empty() ? kSystemBundle : chosen);
  }
  return trust;
}

void TrustStore::WarmUp() const {
  if (system_) system_->WarmUp();
}

bool TrustStore::Verify(X509_STORE_CTX* check) const {
  Certificates candidates = extra_;
  // What the server sent, its own certificate included.
  const STACK_OF(X509)* sent = X509_STORE_CTX_get0_untrusted(check);
  for (int i = 0; system_ && i < sk_X509_num(sent); ++i) {
    system_->AddCandidates(*sk_X509_value(sent, i), candidates);
  }
  const std::shared_ptr<STACK_OF(X509)> roots(sk_X509_new_null(), [](auto* stack) { sk_X509_free(stack); });
  for (const auto& root : candidates) sk_X509_push(roots.get(), root.get());
  // They take the place of the context's own store.
  X509_STORE_CTX_set0_trusted_stack(check, roots.get());
  // Whatever the user lists is an anchor, even an intermediate, as it is for kubectl and curl.
  X509_STORE_CTX_set_flags(check, X509_V_FLAG_PARTIAL_CHAIN);
  const bool verified = X509_verify_cert(check) == 1;
  X509_STORE_CTX_set0_trusted_stack(check, nullptr);
  return verified;
}

}  // namespace kvsync::http
