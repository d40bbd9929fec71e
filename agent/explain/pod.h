#pragma once

#include <map>

#include "explain/writers.h"

// What the explanations of a pod, a workload and a namespace share.
namespace kvsync::explain {

// Whether the volume has a driver that kvsync can serve.
bool IsOurVolume(const Value& volume);
bool HasEnded(const Value& pod);

// The Secrets and ConfigMaps that a pod uses, each with whether the pod waits for it.
std::map<std::string, bool> SecretsOf(const Value& pod_spec);

// One diagnosis for each volume that concerns kvsync and, unless `writers` is null, for each such Secret. A
// pod without a name stands for a workload's template.
Result<std::vector<Diagnosis>> DiagnosePod(Cluster& cluster, const Value& pod, std::vector<Value> events,
                                           const Writers* writers);

// Stands in where DiagnosePod gives nothing.
Diagnosis NothingOfOurs(std::string subject);

}  // namespace kvsync::explain
