#pragma once

#include <map>
#include <optional>

#include "explain/cluster.h"

namespace kvsync::explain {

// A Cluster for judging many objects. It lists a kind when that is first asked for, and answers from the list
// from then on, so it shows no later change.
class Snapshot final : public Cluster {
 public:
  // With `everywhere`, each list covers all namespaces.
  Snapshot(const Cluster& live, bool everywhere) : Cluster(live), everywhere_(everywhere) {}

  // If the kind may not be listed, asks for each object once.
  Result<Value> Get(const kube::Type& type, const kube::Name& name) override;
  // A list with a selector is not kept.
  Result<> ForEach(const kube::Type& type, const std::string& ns, const std::string& field_selector,
                   const kube::ItemSink& visit) override;
  // Only kvsync's own Events, and the kubelet's on failed mounts.
  Result<std::vector<Value>> EventsOf(const Value& object) override;

  // Whether a Get of this kind has failed.
  bool HasMissed(const kube::Type& type) const { return misses_.contains(type.kind); }

 private:
  using Objects = std::map<kube::Name, Value>;
  using EventsByUid = std::map<std::string, std::vector<Value>>;

  const Result<Objects>& Listed(const kube::Type& type, const std::string& ns);
  Result<EventsByUid> ReadEvents(const std::string& ns);

  const bool everywhere_;
  std::map<std::pair<std::string_view, std::string>, Result<Objects>> lists_;  // by kind and namespace
  std::map<std::pair<std::string_view, kube::Name>, Result<Value>> singles_;
  std::map<std::string_view, int> misses_;
  std::map<std::string, Result<EventsByUid>> events_;  // by namespace
};

}  // namespace kvsync::explain
