#pragma once

#include <initializer_list>
#include <map>

#include "explain/cluster.h"
#include "explain/diagnosis.h"

// Which resources write which Secrets.
namespace kvsync::explain {

// An object that a volume names, or that writes a Secret.
struct Source {
  kube::Type type;
  kube::Name name;
  Value object;  // null if it is missing
};

// By api::Target::Id, within one namespace.
using Writers = std::multimap<std::string, Source>;

// False only for a ClusterKeyVaultSecret whose selector is valid, and does not match these labels of a
// namespace.
bool MaySelect(const kube::Type& type, const Value& resource, const StringMap& labels);

// Leaves SecretProviderClasses out. Kinds that cannot be listed are added to `unchecked`.
Result<Writers> FindWriters(Cluster& cluster, const std::string& ns, std::vector<Unchecked>& unchecked);
void AddClassWriter(const Source& provider_class, Writers& writers);

std::vector<const Source*> WritersOf(const std::string& secret, const Writers& writers);

// For a Secret that does not exist and has no writer.
Diagnosis DiagnoseUnwritten(const kube::Name& secret, std::initializer_list<const Writers*> known);

}  // namespace kvsync::explain
