#include "sync/event_queues.h"

#include <algorithm>
#include <set>

#include "base/shared.h"
#include "fetch/queue_listener.h"
#include "plan/policy.h"

namespace kvsync::sync {

Outcome EventQueues::Subscription::outcome() const {
  if (!silent()) return listener_ ? listener_->outcome() : refusal_;
  return Fail(
      Reason::kVaultUnreachable, Next::kWait,
      "polling keeps finding new versions that no event in {} has announced. Check the vault's event "
      "subscription; behind a storage firewall, it needs a system-assigned identity and the exception for "
      "trusted services",
      url_);
}

void EventQueues::Subscription::Retry() {
  if (!listener_) return;
  listener_->Retry();
  silence_->Reset();
}

std::unique_ptr<EventQueues::Subscription> EventQueues::Subscribe(const api::EventQueue& queue,
                                                                  std::shared_ptr<const api::Source> source,
                                                                  std::string ns, const Task& on_outcome,
                                                                  bool was_silent) {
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
  subscription->on_outcome_ = subscription->listener_->OnOutcome(on_outcome);
  subscription->url_ = queue.url;
  subscription->silence_ = std::make_unique<QueueSilence>(sessions_.context().loop, was_silent, on_outcome);
  QueueSilence& silence = *subscription->silence_;
  // A tenant learns nothing from what other identities read.
  subscription->on_surprise_ = surprises_.Add(
      [&silence, source, shared = ns.empty()](const api::Source& reader, const api::VaultObject& object) {
        if (shared ? reader.origin == source->origin : reader == *source) silence.OnMissed(object);
      });

  const Key key(queue.url, source->host.substr(0, source->host.find('.')));
  const auto entry = subscribers_.emplace(key, Subscriber{std::move(source), std::move(ns), &silence});
  subscription->entry_ = Handle([this, entry] { subscribers_.erase(entry); });
  return subscription;
}

bool EventQueues::Route(const std::string& url, const azure::Notice& notice) {
  bool handed_on = false;
  std::set<std::string_view> told;
  const auto [first, last] = subscribers_.equal_range({url, notice.vault});
  for (auto it = first; it != last; ++it) {
    const auto& [source, ns, silence] = it->second;
    silence->Reset();
    if (told.contains(source->origin) || (!ns.empty() && !hints_.Allow(ns, sessions_.context().loop.Now())))
      continue;
    handed_on = true;
    if (sink_(*source, ns.empty(), notice.name, notice.version)) told.insert(source->origin);
  }
  return handed_on;
}

}  // namespace kvsync::sync
