#pragma once

#include <optional>
#include <string>
#include <vector>

#include "metrics/metrics.h"
#include "restart/decision.h"
#include "restart/record.h"
#include "restart/secret_states.h"
#include "restart/slots.h"

namespace kvsync::restart {

// What all Followers share.
struct Services {
  Loop& loop;
  kube::Client& client;
  kube::Events& events;
  metrics::Metrics& metrics;
  SecretStates& secrets;
  Slots& slots;
  SecretBytes key;
  UnixSeconds started;
};

// Looks after one workload: stores what its pods hold, and rolls it when that is out of date.
class Follower {
 public:
  explicit Follower(const Services& services) : services_(services) {}
  Follower(const Follower&) = delete;
  Follower& operator=(const Follower&) = delete;

  // Takes each version of the workload, in the watch's order.
  void Update(Workload workload);

 private:
  // A change that pods do not have yet.
  struct Pending {
    TimePoint first;
    TimePoint last;
    StringMap digests;
  };

  void FollowSecrets();
  void Accept(Record record, const std::string& text);
  void Announce(const std::string& changed);
  void Reconcile();
  std::optional<Verdict> Assess() const;
  void FindOldestPod();
  bool IsDue(const Verdict& verdict);
  void Queue();
  void Store();
  void Write(Record record, const std::string& changed);
  void OnWriteFailure(const Result<kube::Reply>& reply, const std::string& text);
  void UpdateSlot();
  void WakeAt(TimePoint time);
  void Warn(std::string_view reason, const std::string& message);

  const Services& services_;
  Workload workload_;
  // Outranks an annotation that has been removed or set back.
  Record record_;
  std::optional<Pending> pending_;
  // The text of each rollout's record that may have been stored, and the Secrets that it was for.
  StringMap unconfirmed_;
  std::string superseded_;  // a resourceVersion that our own write has replaced
  std::string warned_;
  bool admitted_ = false;
  bool rolling_ = false;
  int failures_ = 0;
  TimePoint retry_at_;
  TimePoint restore_at_;
  std::optional<UnixSeconds> oldest_pod_;  // only until the verdict that asked for it is made

  std::vector<Handle> secrets_;
  Handle turn_;
  Handle slot_;
  Handle slot_expiry_;
  Handle wake_;
  Handle writing_;
  Handle listing_pods_;
};

}  // namespace kvsync::restart
