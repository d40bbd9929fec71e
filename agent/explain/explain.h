#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "explain/cluster.h"
#include "explain/diagnosis.h"
#include "explain/lease.h"

// Goes by what the agents reported in statuses and Events, and asks Azure nothing: the user's network and
// identity are not the agent's.
namespace kvsync::explain {

// Takes a kind as kubectl does: short, singular or plural, in any letter case, with or without its group.
Result<kube::Type> TypeCalled(std::string_view typed);

struct Explanation {
  // One for a resource; for a pod, one for each volume and Secret that concerns kvsync.
  std::vector<Diagnosis> diagnoses;
  // Set if any of them needs a controller.
  std::optional<Leadership> leadership;
};

// The namespace is ignored for cluster-scoped kinds. Fails if the object cannot be read.
Result<Explanation> Explain(Cluster& cluster, const kube::Type& type, kube::Name name);

}  // namespace kvsync::explain
