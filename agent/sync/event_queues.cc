#include "sync/event_queues.h"

#include <algorithm>
#include <set>

#include "base/shared.h"
#include "fetch/queue_listener.h"
#include "plan/policy.h"

namespace kvsync::sync {

std::unique_ptr<EventQueues::Subscription> EventQueues::Subscribe(const api::EventQueue& queue,
                                                                  std::shared_ptr<const api::Source> source,
                                                                  std::string ns, Task on_outcome) {
  auto subscription = std::make_unique<Subscription>();
  if (const Result<> admitted = plan::AdmitQueue(queue, *source->identity.cloud); !admitted) {
    subscription->refusal_ = admitted;
    return subscription;
  }
  subscription->listener_ = Share(listeners_, Key(queue.url, source->proof), [&] {
    return std::make_unique<fetch::QueueListener>(
        sessions_, metrics_, *source, queue.url,
        [this, url = queue.url](const azure::Notice& notice) { return Route(url, notice); });
  });
  subscription->on_outcome_ = subscription->listener_->OnOutcome(std::move(on_outcome));

  const Key key(queue.url, source->host.substr(0, source->host.find('.')));
  const auto entry = subscribers_.emplace(key, Subscriber{std::move(source), std::move(ns)});
  subscription->entry_ = Handle([this, entry] { subscribers_.erase(entry); });
  return subscription;
}

bool EventQueues::Route(const std::string& url, const azure::Notice& notice) {
  bool handed_on = false;
  std::set<std::string_view> told;
  const auto [first, last] = subscribers_.equal_range({url, notice.vault});
  for (auto it = first; it != last; ++it) {
    const auto& [source, ns] = it->second;
    if (told.contains(source->origin) || (!ns.empty() && !hints_.Allow(ns, sessions_.context().loop.Now())))
      continue;
    handed_on = true;
    if (sink_(*source, ns.empty(), notice.name, notice.version)) told.insert(source->origin);
  }
  return handed_on;
}

}  // namespace kvsync::sync
