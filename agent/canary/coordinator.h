#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/trigger.h"
#include "canary/registry.h"

namespace kvsync::canary {

// How far the test of new data has come. It is stored in the resource's status, so that it survives a
// failover.
struct Trial {
  bool operator==(const Trial&) const = default;

  std::string workload;   // the canary's Id; empty until one is chosen
  UnixSeconds since = 0;  // a rollout from then on is the canary's
  std::string failure;    // empty unless it has run out of time
};

// Lets one workload roll first when a resource's data changes, judges it, and holds the others back
// meanwhile.
class Coordinator {
 public:
  // A pod with no readiness probe counts as available for a moment, even if it crashes at once.
  static constexpr Duration kSoak = std::chrono::seconds(5);

  // The resource. It answers each report by calling Follow, and must not destroy the coordinator within one.
  class Owner {
   public:
    virtual ~Owner() = default;
    // Whether the stored status describes the delivered data. Nothing rolls while it does not, so every
    // decision is stored before it takes effect. Call Wake when this may have become true.
    virtual bool IsSettled() const = 0;
    virtual void OnTrial(const Trial& trial) = 0;
    // `passed` is the canary's Id, or empty if no workload could be one.
    virtual void OnTrialEnd(const std::string& passed) = 0;
  };

  Coordinator(Loop& loop, Registry& registry, Owner& owner)
      : loop_(loop), registry_(registry), owner_(owner), turn_(loop, [this] { Evaluate(); }) {}

  // Says which data is the resource's.
  void Cover(const std::set<kube::Name>& data);
  // `trial` is empty while nothing is on trial. `delivered` is when the data last changed.
  void Follow(const std::optional<Trial>& trial, UnixSeconds delivered, Duration timeout);
  void Wake() { turn_.Fire(); }

  const std::optional<Trial>& trial() const { return trial_; }
  bool Allows(const Workload& workload) const;
  // Whether it is the canary, and has rolled as such.
  bool HasRolled(const Workload& workload) const;

 private:
  void Evaluate();
  void Advance(const Trial& trial, const std::set<Workload*>& workloads);
  void Choose(const Trial& trial, const std::set<Workload*>& workloads);
  void Watch(Trial trial, const Workload& canary);
  bool IsOutdated(const Workload& workload) const;

  Loop& loop_;
  Registry& registry_;
  Owner& owner_;
  Trigger turn_;
  std::map<kube::Name, Handle> data_;

  std::optional<Trial> trial_;
  UnixSeconds delivered_ = 0;
  Duration timeout_{};

  std::optional<TimePoint> looking_since_;  // for a canary
  std::optional<TimePoint> complete_since_;
  bool none_is_fit_ = false;
};

}  // namespace kvsync::canary
