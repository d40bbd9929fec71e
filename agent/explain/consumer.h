#pragma once

#include "explain/writers.h"

namespace kvsync::explain {

// What the overview keeps of a pod or a workload, of which a cluster may have very many.
struct Consumer {
  kube::Name name;
  std::vector<std::string> secrets;  // those that its pods cannot start without
  std::vector<std::string> classes;  // the SecretProviderClasses that it mounts
  // A pod with just the volumes of our drivers, for DiagnosePod. Null if there are none, for a pod that has
  // no node yet, and for a workload that has pods to speak for it.
  Value volumes;
  bool is_replica = false;  // it is a pod that a controller has made
};

// `type` is that of pods or of a workload. Leaves out what has ended, is being deleted, or has nothing to
// judge.
Result<std::vector<Consumer>> ListConsumers(Cluster& cluster, const kube::Type& type, const std::string& ns);

// The Secrets that the consumer's own SecretProviderClasses write.
Result<Writers> ClassWritersOf(Cluster& cluster, const Consumer& consumer);

}  // namespace kvsync::explain
