#include "restart/oldest_pod.h"

#include <algorithm>

#include "base/backoff.h"

namespace kvsync::restart {
namespace {

struct PodSearch {
  void List(const std::string& page) {
    kube::Request request = kube::Request::Get(kube::PathOf(kube::kPod, {.ns = ns}));
    request.accept = kube::kAcceptMetadataList;
    request.query = {{"labelSelector", selector},
                     {"fieldSelector", "status.phase!=Succeeded,status.phase!=Failed"},
                     {"limit", "100"}};
    if (!page.empty()) request.query.emplace("continue", page);
    step = client.Call(std::move(request), [this](const Result<kube::Reply>& reply) { OnReply(reply); });
  }

  void OnReply(const Result<kube::Reply>& reply) {
    if (!reply || (!reply->ok() && reply->status != 400 && reply->status != 403)) {
      step = loop.After(Backoff(++failures, std::chrono::milliseconds(500), std::chrono::seconds(30)),
                        [this] { List(""); });
      return;
    }
    for (const Value& pod : reply->body["items"].children()) {
      if (!pod["metadata"]["deletionTimestamp"].IsNull()) continue;
      const UnixSeconds created = ParseTimestamp(pod["metadata"]["creationTimestamp"].text()).value_or(0);
      oldest = std::min(created, oldest.value_or(created));
    }
    const std::string& next = reply->body["metadata"]["continue"].text();
    next.empty() ? std::exchange(done, nullptr)(oldest) : List(next);
  }

  Loop& loop;
  kube::Client& client;
  std::string ns;
  std::string selector;
  std::function<void(std::optional<UnixSeconds>)> done;
  std::optional<UnixSeconds> oldest;
  int failures = 0;
  Handle step;
};

}  // namespace

Handle FindOldestPod(Loop& loop, kube::Client& client, const Workload& workload,
                     std::function<void(std::optional<UnixSeconds>)> done) {
  const auto search = std::make_shared<PodSearch>(
      PodSearch{loop, client, workload.subject.name.ns, workload.selector, std::move(done)});
  search->List("");
  return Handle([search] { search->step.Cancel(); });
}

}  // namespace kvsync::restart
