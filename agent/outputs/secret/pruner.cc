#include "outputs/secret/pruner.h"

#include <algorithm>

#include "base/backoff.h"
#include "base/log.h"
#include "outputs/secret/desired.h"

namespace kvsync::outputs {

using namespace std::chrono_literals;

Pruner::Pruner(const Services& services, const kube::Subject& owner,
               std::function<bool(const std::string&)> unwanted)
    : services_(services), owner_(owner), unwanted_(std::move(unwanted)), start_(services.loop, [this] {
        doomed_.clear();
        List("");
      }) {}

// The delay lets a write that was already on its way land first.
void Pruner::Schedule() { start_.Fire(500ms); }

void Pruner::List(const std::string& page) {
  kube::Request request = kube::Request::Get(kube::PathOf(kube::kSecret));
  request.accept = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
  request.query = {{"labelSelector", fmt::format("{}={}", kOwnerUidLabel, owner_.uid)}, {"limit", "100"}};
  if (!page.empty()) request.query.emplace("continue", page);
  request_ = services_.client.Call(std::move(request), [this](const Result<kube::Reply>& reply) {
    if (!reply || !reply->ok()) return RetryLater(reply);
    for (const Value& secret : reply->body["items"].children()) {
      // A copy that somebody made may have the label too; only what would go with the owner is ours to
      // delete.
      const auto& references = secret["metadata"]["ownerReferences"].children();
      const bool ours = std::any_of(references.begin(), references.end(), [this](const Value& reference) {
        return reference["uid"].text() == owner_.uid;
      });
      if (ours) doomed_.emplace_back(kube::Name::Of(secret), secret["metadata"]["resourceVersion"].text());
    }
    const std::string& next = reply->body["metadata"]["continue"].text();
    next.empty() ? DeleteNext() : List(next);
  });
}

void Pruner::DeleteNext() {
  while (!doomed_.empty() && !unwanted_(doomed_.front().first.ns)) doomed_.pop_front();
  if (doomed_.empty()) {
    if (!start_.pending()) failures_ = 0;
    return;
  }
  const auto [name, version] = doomed_.front();
  doomed_.pop_front();
  request_ = services_.client.Call(
      kube::Request::Delete(kube::PathOf(kube::kSecret, name), version),
      [this, name = name](const auto& reply) {
        if (reply && reply->ok()) {
          Log(LogLevel::kInfo, "Secret deleted from a namespace that no longer matches",
              {{"namespace", name.ns}, {"name", name.name}, {"owner", OwnerName(owner_)}});
        } else if (!reply || reply->status != 404) {
          RetryLater(reply);
        }
        DeleteNext();
      });
}

void Pruner::RetryLater(const Result<kube::Reply>& reply) {
  Log(LogLevel::kWarning, "cannot prune Secrets",
      {{"owner", OwnerName(owner_)},
       {"cause", reply ? fmt::format("HTTP {}", reply->status) : reply.error().message()}});
  start_.Fire(Backoff(++failures_, 2s, 1min));
}

}  // namespace kvsync::outputs
