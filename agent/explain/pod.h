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

// As DiagnoseUnwritten, for a Secret that a pod waits for.
Diagnosis DiagnoseUnwrittenUse(const kube::Name& secret, std::initializer_list<const Writers*> known);

// The pod without a name that stands for the workload's template.
Value TemplateAsPod(const Value& workload);
// Makes the pod or the workload the subject of a diagnosis of one of its parts, and of the fixes.
void AttributeTo(const kube::Type& type, const kube::Name& name, Diagnosis& diagnosis);

// Stands in where DiagnosePod gives nothing.
Diagnosis NothingOfOurs(std::string subject);

}  // namespace kvsync::explain
