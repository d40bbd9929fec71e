#include "mount/taint.h"

#include "base/log.h"
#include "base/rate_limiter.h"
#include "kube/retry.h"

namespace kvsync::mount {
namespace {

using namespace std::chrono_literals;

// Null if the Node does not have the taint.
Value PatchWithoutTaint(const Value& node) {
  const std::vector<Value>& taints = node["spec"]["taints"].children();
  Value others = Value::Array();
  for (const Value& taint : taints) {
    if (taint["key"].text() != kStartupTaint) others.Push(taint);
  }
  if (others.children().size() == taints.size()) return {};
  // The list is replaced whole, so the version guards the taints that others change meanwhile.
  return Value::Object({{"metadata", Value::Object({{"resourceVersion", kube::VersionOf(node)}})},
                        {"spec", Value::Object({{"taints", others}})}});
}

void ReportRefusal(kube::Events& events, const std::string& node, const kube::Reply& reply) {
  events.Warning(
      kube::NodeSubject(node), "TaintRemovalRefused",
      fmt::format("kvsync may not remove the taint {}, which keeps pods off this node. On AKS, set it with "
                  "--node-init-taints instead of --node-taints. The API server said: {}",
                  kStartupTaint, reply.Describe()));
}

}  // namespace

Handle LiftStartupTaint(Loop& loop, kube::Client& client, kube::Events& events, const std::string& node) {
  const std::string path = kube::PathOf(kube::kNode, {.name = node});
  // The API server keeps an Event for an hour.
  const auto reports = std::make_shared<RateLimiter>(RateLimiter{1, 30min});
  return kube::WithRetries(loop, 200ms, 30s, [=, &loop, &client, &events](const Task& retry) {
    const auto on_failure = [retry](const Result<kube::Reply>& reply) {
      if (kube::StatusOf(reply) != 409)
        Log(LogLevel::kWarning, "cannot lift the startup taint; retrying",
            {{"cause", kube::Describe(reply)}});
      retry();
    };
    const auto on_patched = [=, &loop, &events](const Result<kube::Reply>& reply) {
      if (kube::IsOk(reply)) return Log(LogLevel::kInfo, "lifted the startup taint");
      if (kube::IsRefusal(reply) && reply->status != 409 && reports->Allow(node, loop.Now()))
        ReportRefusal(events, node, *reply);
      on_failure(reply);
    };
    return InSteps([&](Handle& step) {
      step = client.Call(kube::Request::Get(path), [=, &client, &step](const Result<kube::Reply>& reply) {
        if (!kube::IsOk(reply)) return on_failure(reply);
        if (const Value patch = PatchWithoutTaint(reply->body); !patch.IsNull())
          step = client.Call(kube::Request::MergePatch(path, "kvsync-node", patch), on_patched);
      });
    });
  });
}

}  // namespace kvsync::mount
