#pragma once

#include <openssl/types.h>

#include <memory>
#include <string_view>
#include <vector>

#include "base/der.h"
#include "base/result.h"
#include "http/transport.h"

namespace kvsync::http {

using Certificates = std::vector<std::shared_ptr<X509>>;

// Whether the last PEM read failed only because the text had ended.
bool PemEndedCleanly();
// The certificates of PEM text. If any is damaged, there are none.
Certificates ParseCertificates(std::string_view pem);

class RootBundle;

// The roots that one transport trusts.
class TrustStore {
 public:
  static Result<std::shared_ptr<TrustStore>> Load(const TlsOptions& options);

  // Whether the chain in `check` leads to one of these roots and meets its rules; if not, it holds the cause.
  // Callable from any thread.
  bool Verify(X509_STORE_CTX* check) const;

  // Does ahead of time what the first Verify would have to.
  void WarmUp() const;

 private:
  std::shared_ptr<RootBundle> system_;
  Certificates extra_;
};

}  // namespace kvsync::http
