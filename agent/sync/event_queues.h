#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/rate_limiter.h"
#include "fetch/queue_listener.h"
#include "fetch/vault.h"
#include "identity/session.h"
#include "sync/queue_silence.h"

namespace kvsync::sync {

// The queues that vaults name in spec.events, with one listener for each queue and identity. Listeners of one
// queue compete for its messages, so what any of them takes goes to all the vaults that name it.
class EventQueues {
 public:
  // A hint makes every identity that holds the object read it again, and a tenant can fill its own queue with
  // anything. So the KeyVaults of one namespace together give this many at once, and then one a second.
  static constexpr int kTenantBurst = 200;

  // Takes a hint, as fetch::Cache::Notice does. Returns whether all who read the vault are known to have it.
  using Sink = std::function<bool(const api::Source& from, bool from_admin, const std::string& name,
                                  const std::string& version)>;

  // One vault's interest in a queue.
  class Subscription {
   public:
    // As the listener's, or why the queue is not admitted, or that it is silent.
    Outcome outcome() const;
    // Whether the queue answers, but the vault's events do not reach it.
    bool silent() const { return listener_ && Succeeded(listener_->outcome()) && silence_->silent(); }
    bool up() const { return listener_ && listener_->up() && !silent(); }
    void Retry();

   private:
    friend class EventQueues;

    Outcome refusal_;
    std::shared_ptr<fetch::QueueListener> listener_;  // null if refused
    std::string url_;
    std::unique_ptr<QueueSilence> silence_;  // set along with the listener
    Handle on_outcome_;
    Handle on_surprise_;
    Handle entry_;
  };

  // Must outlive its Subscriptions.
  EventQueues(identity::Sessions& sessions, metrics::Metrics& metrics, fetch::Surprises& surprises, Sink sink)
      : sessions_(sessions), metrics_(metrics), surprises_(surprises), sink_(std::move(sink)) {}

  // `ns` is empty for a ClusterKeyVault. `on_outcome` is called when outcome() changes, and must not drop a
  // Subscription. `was_silent` is what was last reported.
  std::unique_ptr<Subscription> Subscribe(const api::EventQueue& queue,
                                          std::shared_ptr<const api::Source> source, std::string ns,
                                          const Task& on_outcome, bool was_silent = false);

 private:
  using Key = std::pair<std::string, std::string>;
  struct Subscriber {
    std::shared_ptr<const api::Source> source;
    std::string ns;
    QueueSilence* silence;
  };

  bool Route(const std::string& url, const azure::Notice& notice);

  identity::Sessions& sessions_;
  metrics::Metrics& metrics_;
  fetch::Surprises& surprises_;
  const Sink sink_;
  std::map<Key, std::weak_ptr<fetch::QueueListener>> listeners_;  // by URL and proof of identity
  std::multimap<Key, Subscriber> subscribers_;                    // by URL and vault name
  RateLimiter hints_{kTenantBurst, std::chrono::seconds(1)};  // by namespace, so a new KeyVault gains none
};

}  // namespace kvsync::sync
