#pragma once

#include "base/result.h"

namespace kvsync::pki {

// Bounds the cryptographic work of one render, since the workers serve every tenant. The unit is one
// iteration of a password-based key derivation; other work is priced in it.
class WorkLimit {
 public:
  static constexpr int64_t kTotal = 2'000'000;
  static constexpr int64_t kParse = 500;
  static constexpr int64_t kVerify = 2'000;

  // Call this before the work. It returns whether the work is within the limit.
  [[nodiscard]] bool Spend(int64_t cost) {
    const bool within = cost >= 0 && cost <= left_;
    if (within) left_ -= cost;
    exhausted_ |= !within;
    return within;
  }
  // Whether any work has been refused.
  bool exhausted() const { return exhausted_; }

  Result<> SpendOnCertificates(int64_t cost) {
    if (Spend(cost)) return {};
    return InvalidValue("too many certificates for one resource; divide them between several");
  }

 private:
  int64_t left_ = kTotal;
  bool exhausted_ = false;
};

}  // namespace kvsync::pki
