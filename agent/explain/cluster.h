#pragma once

#include <string>
#include <vector>

#include "kube/client.h"
#include "kube/list.h"

namespace kvsync::explain {

// Reads the cluster, running the engine until each answer is there. Of a Secret it asks for the metadata
// alone.
class Cluster {
 public:
  Cluster(Engine& engine, kube::Client& client) : engine_(engine), client_(client) {}

  // Null if there is no such object.
  Result<Value> Get(const kube::Type& type, const kube::Name& name);
  // Empty if the kind is not installed.
  Result<std::vector<Value>> List(const kube::Type& type, const std::string& ns,
                                  const std::string& field_selector = "");
  // As List, without keeping the items.
  Result<> ForEach(const kube::Type& type, const std::string& ns, const std::string& field_selector,
                   const kube::ItemSink& visit);
  // Applies a merge patch, and gives the object as it is then.
  Result<Value> Patch(const kube::Type& type, const kube::Name& name, Value patch);

  // The object's Events, oldest first.
  Result<std::vector<Value>> EventsOf(const Value& object);
  // The existing name that this one is most likely a slip for. Empty if there is none, or they cannot be
  // listed.
  std::string NearestTo(const kube::Type& type, const kube::Name& name);

  UnixSeconds Now() const { return engine_.WallNow(); }
  void Wait(Duration duration);

 private:
  Engine& engine_;
  kube::Client& client_;
};

}  // namespace kvsync::explain
