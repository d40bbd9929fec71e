#include "mount/taint.h"

#include "base/backoff.h"
#include "base/log.h"

namespace kvsync::mount {

using namespace std::chrono_literals;

// The API server keeps an Event for an hour.
constexpr Duration kRefusalReportSpacing = 30min;

TaintLifter::TaintLifter(Loop& loop, kube::Client& client, const std::string& node, kube::Events* events)
    : loop_(loop),
      client_(client),
      events_(events),
      node_(node),
      path_(kube::PathOf(kube::kNode, {.name = node})),
      attempt_(loop, [this] { Read(); }) {}

void TaintLifter::Read() {
  request_ = client_.Call(kube::Request::Get(path_), [this](const Result<kube::Reply>& reply) {
    if (Succeeded(reply)) Patch(reply->body);
  });
}

void TaintLifter::Patch(const Value& node) {
  const std::vector<Value>& taints = node["spec"]["taints"].children();
  Value others = Value::Array();
  for (const Value& taint : taints) {
    if (taint["key"].text() != kStartupTaint) others.Push(taint);
  }
  if (others.children().size() == taints.size()) return;
  // The list is replaced whole, so the version guards the taints that others change meanwhile.
  Value patch =
      Value::Object({{"metadata", Value::Object({{"resourceVersion", node["metadata"]["resourceVersion"]}})},
                     {"spec", Value::Object({{"taints", others}})}});
  request_ = client_.Call(
      kube::Request::MergePatch(path_, "kvsync-node", std::move(patch)),
      [this](const Result<kube::Reply>& reply) {
        if (Succeeded(reply)) {
          Log(LogLevel::kInfo, "lifted the startup taint");
        } else if (reply && reply->status < 500 && reply->status != 409 && reply->status != 429) {
          ReportRefusal(*reply);
        }
      });
}

bool TaintLifter::Succeeded(const Result<kube::Reply>& reply) {
  if (reply && reply->ok()) return true;
  if (!reply || reply->status != 409) {
    Log(LogLevel::kWarning, "cannot lift the startup taint; retrying",
        {{"cause", reply ? reply->Describe() : reply.error().message()}});
  }
  attempt_.Fire(Backoff(++failures_, 200ms, 30s));
  return false;
}

void TaintLifter::ReportRefusal(const kube::Reply& reply) {
  if (events_ == nullptr || loop_.Now() < next_report_) return;
  next_report_ = loop_.Now() + kRefusalReportSpacing;
  events_->Warning(
      kube::NodeSubject(node_), "TaintRemovalRefused",
      fmt::format("kvsync may not remove the taint {}, which keeps pods off this node. On AKS, set it with "
                  "--node-init-taints instead of --node-taints. The API server said: {}",
                  kStartupTaint, reply.Describe()));
}

}  // namespace kvsync::mount
