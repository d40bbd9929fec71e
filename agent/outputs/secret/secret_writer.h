#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "kube/kinds.h"
#include "outputs/secret/recover.h"
#include "outputs/secret/replacement.h"
#include "outputs/secret/services.h"
#include "outputs/secret/target_index.h"

namespace kvsync::outputs {

// Keeps one Secret as one resource desires it: writes it, and repairs it when it is edited or deleted. Here
// and in all that it uses, a name with api::kConfigMapPrefix stands for a ConfigMap.
class SecretWriter {
 public:
  // Who wants which Secret.
  struct Claims {
    std::multimap<kube::Name, SecretWriter*> writers;  // by their Secret
    TargetIndex targets;
  };

  // More repairs than this within a minute mean that another controller wants the Secret too.
  static constexpr int kMaxRepairs = 10;

  // `on_change` must only schedule a look at outcome(). `expect_existing` saves a request either way.
  SecretWriter(const Services& services, Claims& claims, const kube::Subject& owner, const kube::Name& secret,
               api::Policy policy, bool expect_existing, Task on_change);
  SecretWriter(const SecretWriter&) = delete;
  SecretWriter& operator=(const SecretWriter&) = delete;
  ~SecretWriter();

  // Null stops all writing, and drops the data that repairs would use.
  void Desire(std::shared_ptr<const Desired> desired, Urgency urgency = Urgency::kRefresh);
  // Desires what the Secret holds, if that is what an earlier process wrote for these versions. See Recover.
  void DesireAsFound(Sought sought);
  // Takes note of an edit ahead of its data, so that a repair from memory follows the new onDelete.
  // `delivered` says that an earlier process has delivered this very spec.
  void OnSpec(const api::Target& target, bool delivered);
  // Repeating the same pointer costs nothing.
  void SetHolders(std::shared_ptr<const Holders> holders);
  // Looks at the Secret again, even during a back-off.
  void Recheck(Urgency urgency);

  // Null if nothing has been written since the last call.
  std::unique_ptr<gate::Replaced> TakeReplaced() { return std::move(replaced_); }

  const kube::Name& secret() const { return claim_->first; }
  // Whether DesireAsFound is under way. Afterwards desired() is what it found, or null.
  bool searching() const { return sought_ != nullptr; }
  const Desired* desired() const { return desired_.get(); }
  // Whether the desire is met by there being no Secret.
  bool absent() const { return absent_; }
  api::Policy policy() const { return policy_; }
  bool request_in_flight() const { return static_cast<bool>(request_); }
  // For the last Desire. Nothing while the Secret is being written.
  const Outcome& outcome() const { return outcome_; }

 private:
  void Start(Urgency urgency = Urgency::kRefresh);
  void Read();
  kube::Request RequestFor(Verdict verdict) const;
  std::string Title() const { return kube::DataObject(secret()).Title(); }
  void Act(const Value& live);
  void OnWritten(Verdict::Action action, const Result<kube::Reply>& reply);
  Result<> CountRepair(const Value& live);
  void Finish(Result<> outcome, std::optional<Duration> retry = std::nullopt);
  void Reject(std::string_view doing, const Result<kube::Reply>& reply);
  void RecheckPeers();

  const Services& services_;
  Claims& claims_;
  const decltype(Claims::writers)::iterator claim_;
  const kube::Subject& owner_;
  const api::Policy policy_;
  const Task on_change_;

  std::shared_ptr<const Desired> desired_;
  std::unique_ptr<Sought> sought_;          // may be null
  std::shared_ptr<const Holders> holders_;  // may be null
  Outcome outcome_;
  std::unique_ptr<gate::Replaced> replaced_;
  bool expect_existing_;
  bool busy_ = false;
  bool absent_ = false;
  bool new_holders_ = false;             // a write for their sake is no repair
  Urgency urgency_ = Urgency::kRefresh;  // of this round
  std::optional<Urgency> superseded_;    // the desire changed during this round
  bool delivered_ = false;               // this desire has been met once, so further writes are repairs
  bool held_ = false;                    // the Secret, or its keys, were ours when last seen
  bool spec_delivered_ = false;          // the latest spec has been delivered
  bool desires_spec_ = false;            // the desire is of the latest spec
  uint8_t writes_in_round_ = 0;
  int failures_ = 0;
  int repairs_ = 0;
  TimePoint repairs_since_;

  std::string judged_version_;
  std::optional<std::string> announced_version_;  // the last that the watch gave during this round
  std::string owned_uid_;

  Handle turn_;  // a place in the window, or a back-off
  Handle request_;
  Handle tracking_;
  std::vector<Handle> owner_listeners_;  // for the other resources that the last verdict depended on
};

}  // namespace kvsync::outputs
