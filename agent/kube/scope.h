#pragma once

#include <vector>

#include "api/label_selector.h"
#include "kube/watcher.h"

namespace kvsync::kube {

// The part of the cluster that a controller looks after.
struct ControllerScope {
  // A controller that is limited to named namespaces may read nothing cluster-scoped.
  bool limited() const { return !namespaces.empty(); }
  // Whether this shard is the one that writes for the object.
  bool Owns(const Value& object) const {
    return shard.requirements.empty() || shard.Matches(object["metadata"]["labels"].AsMap());
  }

  std::vector<std::string> namespaces;  // empty: all
  api::LabelSelector shard;
  Duration relist_interval = kRelistInterval;
  // Hears of each list that is forbidden. Its objects meanwhile stay as last seen. May be unset.
  std::function<void(const std::string& ns)> on_refused;
};

// Calls `on_answer` with each status that the API server gives for a list of the kind, until it returns true.
// A watch would complain of a kind that is not installed, which here is no fault.
Handle ProbeKind(Loop& loop, Client& client, const ControllerScope& scope, const Type& type,
                 const std::function<bool(int status)>& on_answer);

// Runs a Watch in each of the scope's namespaces, or one for the whole cluster. It calls `on_list_end` only
// once, when all have listed. It does not wait for a namespace that is forbidden, as a deleted one is, unless
// all are.
Handle WatchInScope(Loop& loop, Client& client, const ControllerScope& scope, WatchOptions options);

}  // namespace kvsync::kube
