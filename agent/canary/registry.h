#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/handle.h"
#include "kube/events.h"

// Where resources with onFailure: Rollback meet the workloads that restart on their data. Both name that data
// as a workload's uses do: by a Secret's name, or by kMountedPrefix and a resource's.
namespace kvsync::canary {

// Stands before the name of a mounted KeyVaultSecret, wherever a Secret's name is expected. No Secret's name
// has a slash.
inline constexpr std::string_view kMountedPrefix = "KeyVaultSecret/";

class Coordinator;

// A workload that restarts on change. Its reconciler keeps this up to date.
struct Workload {
  // Such as "Deployment shop/web".
  std::string Id() const { return fmt::format("{} {}", subject.type.kind, subject.name.ToString()); }

  kube::Subject subject;
  std::set<std::string> uses;
  std::set<std::string> outdated;  // those whose data its pods do not have
  bool known = false;      // false while a read or a write is under way; the rest is then as it was before
  bool due = false;        // it would roll now
  bool blocked = false;    // it is due, and was told to wait
  bool startable = false;  // nothing is known to keep new pods from starting
  bool complete = false;   // all its pods have the present template, and are available
  bool passive = false;    // a new template replaces no pod
  bool serving = false;    // some pod is available
  int risk = 0;            // of a failed rollout; the lowest makes the best canary
  UnixSeconds rolled_at = 0;
  std::string remedy;  // for a rollout that is stuck; empty if a new template frees it
  Task wake;           // must only schedule work
};

// It must outlive its Handles.
class Registry {
 public:
  // The workload's subject and uses must stay as they are while the Handle lives.
  Handle Add(Workload& workload);
  Handle Add(Coordinator& coordinator, const kube::Name& data);

  // Nothing rolls before the first call, and no canary is judged before both.
  void MarkResourcesKnown();
  void MarkWorkloadsKnown();
  bool complete() const { return resources_known_ && workloads_known_; }

  // Says that the workload's fields have changed.
  void Notify(const Workload& workload) const;

  bool MayRoll(const Workload& workload) const;
  // The canary of data that the workload waits for; empty if none has been chosen.
  std::string CanaryFor(const Workload& workload) const;
  // Whether it is the canary for some of its outdated data.
  bool IsCanary(const Workload& workload) const;

  std::vector<Workload*> UsersOf(const kube::Name& data) const;

 private:
  std::vector<Coordinator*> CoordinatorsOf(const Workload& workload,
                                           const std::set<std::string>& names) const;
  void WakeAll() const;

  std::multimap<kube::Name, Workload*> workloads_;
  std::multimap<kube::Name, Coordinator*> coordinators_;
  bool resources_known_ = false;
  bool workloads_known_ = false;
};

}  // namespace kvsync::canary
