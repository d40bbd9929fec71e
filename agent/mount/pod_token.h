#pragma once

#include "azure/nmi.h"
#include "metrics/metrics.h"

namespace kvsync::mount {

// Keeps one pod's token from NMI. While NMI does not answer, the token stays in use until it expires.
class PodToken {
 public:
  PodToken(const azure::Context& azure, metrics::Metrics& metrics, azure::NmiRequest request, Task on_change);

  const Awaited<SecretBytes>& Current() const { return current_; }
  // Ends a back-off early.
  void Retry();

 private:
  void Ask();
  void Settle(const Result<azure::Token>& token);

  const azure::Context& azure_;
  metrics::Metrics& metrics_;
  const azure::NmiRequest request_;
  const Task on_change_;

  Awaited<SecretBytes> current_;
  TimePoint expires_;
  int failures_ = 0;
  bool asking_ = false;
  Handle step_;
};

}  // namespace kvsync::mount
