#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "explain/cluster.h"
#include "explain/diagnosis.h"

// Goes by what the agents reported in statuses and Events, and asks Azure nothing: the user's network and
// identity are not the agent's.
namespace kvsync::explain {

// What the controllers' Leases tell. A status stays as it is while nobody holds one.
struct Leadership {
  enum class State : uint8_t { kHeld, kVacant, kUnknown };

  State state = State::kUnknown;
  // What the user should know of it. Empty if every Lease is held.
  std::string message;
};

// May wait a few seconds, to see whether a Lease that looks expired is renewed.
Leadership FindLeadership(Cluster& cluster);

struct KnownKind {
  std::string_view short_name;
  kube::Type type;
};

// The kinds that can be explained.
std::span<const KnownKind> KnownKinds();
// Takes a kind as kubectl does: short, singular or plural, in any letter case, with or without its group.
Result<kube::Type> TypeCalled(std::string_view typed);

struct Explanation {
  // One for a resource. For a pod or a workload, one for each volume and Secret that concerns kvsync. For a
  // Secret, one for each resource that writes it.
  std::vector<Diagnosis> diagnoses;
  // Set if any of them needs a controller.
  std::optional<Leadership> leadership;
  std::vector<Unchecked> unchecked;
};

// If the API server has refused to read the kind, adds it to `unchecked`, once and only if it is installed.
// Passes on a failure to reach the cluster.
Result<> AllowRefusal(Cluster& cluster, const kube::Type& type, const Result<>& result,
                      std::vector<Unchecked>& unchecked);

// Both ignore the namespace for cluster-scoped kinds, and fail if the object is missing or cannot be read.
Result<Value> FindObject(Cluster& cluster, const kube::Type& type, kube::Name name);
Result<Explanation> Explain(Cluster& cluster, const kube::Type& type, const kube::Name& name);

// One of our resources by its status, or a SecretProviderClass, which has none, by its Events.
Result<Diagnosis> ExplainResource(Cluster& cluster, const kube::Type& type, const Value& resource);

// Whether a controller, and not only the nodes, has to serve the resource.
bool NeedsController(const kube::Type& type, const Value& resource);

// A Secret, which need not exist, by the resources that write it.
Result<Explanation> ExplainSecret(Cluster& cluster, const kube::Name& name);

// A Deployment, a StatefulSet or a DaemonSet, by its template, its pods and its Events. A fault that several
// pods share is given once.
Result<Explanation> ExplainWorkload(Cluster& cluster, const kube::Type& type, const Value& workload);

// Its volumes of our drivers, by the pod's Events, and the Secrets that it uses, by the resources that write
// them.
Result<std::vector<Diagnosis>> ExplainPod(Cluster& cluster, const Value& pod);

}  // namespace kvsync::explain
