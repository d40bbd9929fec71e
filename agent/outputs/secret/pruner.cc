#include "outputs/secret/pruner.h"

#include "base/backoff.h"
#include "base/log.h"
#include "kube/list.h"
#include "outputs/secret/desired.h"
#include "outputs/secret/marks.h"

namespace kvsync::outputs {

using namespace std::chrono_literals;

Pruner::Pruner(const Services& services, const kube::Subject& owner,
               std::function<bool(const std::string&)> unwanted)
    : services_(services),
      owner_(owner),
      unwanted_(std::move(unwanted)),
      start_(services.loop, [this] { List(kube::kSecret); }) {}

// The delay lets a write that was already on its way land first.
void Pruner::Schedule() { start_.Fire(500ms); }

void Pruner::List(const kube::Type& type) {
  candidates_.clear();
  listed_ = type;
  kube::Request request =
      kube::FirstPage(listed_, "", {{"labelSelector", fmt::format("{}={}", kOwnerUidLabel, owner_.uid)}});
  request.accept = kube::kAcceptMetadataList;
  // A copy that somebody made may have the label too; only what would go with the owner is ours to delete.
  const auto on_secret = [this](const Value& secret) {
    if (IsOwnedBy(secret["metadata"], owner_))
      candidates_.emplace_back(kube::Name::Of(secret), kube::VersionOf(secret));
  };
  request_ = kube::List(services_.client, request, on_secret, [this](const Result<kube::Reply>& reply) {
    kube::IsOk(reply) ? DeleteNext() : RetryLater(reply);
  });
}

void Pruner::DeleteNext() {
  while (!candidates_.empty() && !unwanted_(candidates_.front().first.ns)) candidates_.pop_front();
  if (candidates_.empty()) {
    if (listed_.kind == kube::kSecret.kind) return List(kube::kConfigMap);
    if (!start_.pending()) failures_ = 0;
    return;
  }
  const auto [name, version] = candidates_.front();
  candidates_.pop_front();
  const kube::Request request = kube::Request::Delete(kube::PathOf(listed_, name), version);
  request_ = services_.client.Call(request, [this, name = name](const auto& reply) {
    if (kube::IsOk(reply)) {
      Log(LogLevel::kInfo, fmt::format("{} deleted from a namespace that no longer matches", listed_.kind),
          {{"namespace", name.ns}, {"name", name.name}, {"owner", OwnerName(owner_)}});
    } else if (kube::StatusOf(reply) != 404) {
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
