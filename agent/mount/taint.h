#pragma once

#include <string>

#include "base/trigger.h"
#include "kube/client.h"
#include "kube/events.h"

namespace kvsync::mount {

// Keeps pods off a new node until their volumes can be mounted. The cluster autoscaler ignores it.
inline constexpr std::string_view kStartupTaint = "startup-taint.cluster-autoscaler.kubernetes.io/kvsync";

// Takes that taint, and no other, off one Node.
class TaintLifter {
 public:
  // With `events`, the API server's refusal to remove it is a Warning on the Node.
  TaintLifter(Loop& loop, kube::Client& client, const std::string& node, kube::Events* events = nullptr);

  // Keeps trying until the Node is seen without it.
  void Lift() { attempt_.Fire(); }

 private:
  void Read();
  void Patch(const Value& node);
  bool Succeeded(const Result<kube::Reply>& reply);
  void ReportRefusal(const kube::Reply& reply);

  Loop& loop_;
  kube::Client& client_;
  kube::Events* const events_;
  const std::string node_;
  const std::string path_;
  Trigger attempt_;
  int failures_ = 0;
  TimePoint next_report_{};
  Handle request_;
};

}  // namespace kvsync::mount
