#pragma once

#include <optional>
#include <string>
#include <vector>

#include "restart/canary_turn.h"
#include "restart/decision.h"
#include "restart/record.h"
#include "restart/secret_states.h"

namespace kvsync::restart {

// Looks after one workload: stores what its pods hold, and rolls it when that is out of date.
class Reconciler {
 public:
  Reconciler(Context& context, SecretStates& states) : context_(context), states_(states) {}
  Reconciler(const Reconciler&) = delete;
  Reconciler& operator=(const Reconciler&) = delete;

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
  void Accept(DigestRecord record, const std::string& text);
  void Announce(const std::string& changed);
  void Reconcile();
  std::optional<Decision> Assess() const;
  void FindOldestPod();
  bool IsDue(const Decision& decision);
  bool HasTurn(const Decision& decision, bool due);
  void Queue();
  void Store();
  void Write(DigestRecord record, const std::string& changed);
  void OnWriteFailure(const Result<kube::Reply>& reply, const std::string& text);
  void UpdateSlot();
  void WakeAt(TimePoint time);
  void Warn(std::string_view reason, const std::string& message);

  Context& context_;
  SecretStates& states_;
  Workload workload_;
  // This record outranks an annotation that has been removed or set back.
  DigestRecord record_;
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
  std::optional<UnixSeconds> oldest_pod_;  // only until the decision that asked for it is made

  std::vector<Handle> secrets_;
  Handle turn_;
  Handle slot_;
  Handle slot_expiry_;
  Handle wake_;
  Handle writing_;
  Handle listing_pods_;
  CanaryTurn canary_{context_, [this] { WakeAt(context_.loop.Now()); }};
};

}  // namespace kvsync::restart
