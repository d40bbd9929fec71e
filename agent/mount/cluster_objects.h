#pragma once

#include "base/listeners.h"
#include "fetch/record.h"
#include "kube/kinds.h"

namespace kvsync::mount {

// A null Value if the object does not exist. The pointer changes only when the content does.
using Manifest = std::shared_ptr<const Value>;

// One Kubernetes object, kept up to date for as long as anyone holds it.
struct Object {
  Awaited<Manifest> state;
  fetch::Record record;   // of a KeyVaultSecret in a cluster
  Listeners<> listeners;  // they must only schedule work
  Handle source;
};

// Follows single objects, so that memory and traffic depend on the node's volumes and not on the cluster.
// Service accounts, which nodes may not watch, are read again now and then. What is known stays in use while
// the API server is away. It must outlive the objects that it gives.
class ClusterObjects {
 public:
  ClusterObjects(Loop& loop, kube::Client& client) : loop_(loop), client_(client) {}

  std::shared_ptr<Object> Open(const kube::Type& type, const kube::Name& name);

 private:
  Handle Watch(Object& object, const kube::Type& type, const kube::Name& name);
  void Poll(Object& object, const kube::Type& type, const kube::Name& name);

  Loop& loop_;
  kube::Client& client_;
  std::map<std::pair<std::string_view, kube::Name>, std::weak_ptr<Object>> open_;
};

}  // namespace kvsync::mount
