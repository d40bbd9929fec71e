#pragma once

#include <optional>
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
  Cluster(const Cluster&) = default;
  virtual ~Cluster() = default;

  // A request that has no answer once this long has passed from now fails.
  void GiveUpAfter(Duration limit) { deadline_ = engine_.Now() + limit; }

  // Null if there is no such object.
  virtual Result<Value> Get(const kube::Type& type, const kube::Name& name);
  // Empty if the kind is not installed.
  Result<std::vector<Value>> List(const kube::Type& type, const std::string& ns,
                                  const std::string& field_selector = "");
  // As List, without keeping the items. `visit` must not read the cluster.
  virtual Result<> ForEach(const kube::Type& type, const std::string& ns, const std::string& field_selector,
                           const kube::ItemSink& visit);
  Result<> ForEachLabelled(const kube::Type& type, const std::string& ns, const std::string& label_selector,
                           const kube::ItemSink& visit);
  // Reads metadata alone. Those that came before a failure have been added to `names`.
  Result<> ListNames(const kube::Type& type, const std::string& ns, std::vector<std::string>& names);
  // False only if the kind is known not to be installed. The API server refuses a user without rights before
  // it looks for the kind, so a refused list does not tell.
  bool MayBeInstalled(const kube::Type& type);
  // Applies a merge patch, and gives the object as it is then.
  Result<Value> Patch(const kube::Type& type, const kube::Name& name, Value patch);

  // The object's Events, oldest first.
  virtual Result<std::vector<Value>> EventsOf(const Value& object);
  // The existing name that this one is most likely a slip for. Empty if there is none, or they cannot be
  // listed.
  std::string NearestTo(const kube::Type& type, const kube::Name& name);

  UnixSeconds Now() const { return engine_.WallNow(); }
  void Wait(Duration duration);

 protected:
  static void SortEvents(std::vector<Value>& events);

 private:
  Result<kube::Reply> Await(const std::function<Handle(const Callback<kube::Reply>&)>& start);
  Result<kube::Reply> Call(const kube::Request& request);
  Result<> ReadPages(const kube::Type& type, const std::string& ns, StringMap query, bool metadata_only,
                     const kube::ItemSink& visit);

  Engine& engine_;
  kube::Client& client_;
  std::optional<TimePoint> deadline_;
};

// Whether an error of Cluster's says that the user lacks the right.
bool IsForbidden(const Error& error);
// Whether it says that no other request would fare better. A dead conversion webhook fails one kind only.
bool IsOutOfReach(const Error& error);

// Whether objects of the kind hold data, which is never read.
inline bool HoldsData(const kube::Type& type) {
  return type.kind == kube::kSecret.kind || type.kind == kube::kConfigMap.kind;
}

}  // namespace kvsync::explain
