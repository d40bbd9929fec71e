#pragma once

#include <map>
#include <memory>
#include <string>

#include "mount/cluster_objects.h"

namespace kvsync::mount {

// The objects that one volume depends on: those that it asked for in its last pass.
class Lookup {
 public:
  Lookup(ClusterObjects& objects, Task on_change) : objects_(objects), on_change_(std::move(on_change)) {}

  const Object& Find(const kube::Type& type, const kube::Name& name);
  Awaited<Manifest> Get(const kube::Type& type, const kube::Name& name) { return Find(type, name).state; }
  // Lets go of the objects that nobody has asked for since the last call.
  void EndPass();

  // The first object of the last pass that had not arrived, as "Kind namespace/name"; empty if none.
  std::string awaited() const;

 private:
  struct Held {
    std::shared_ptr<Object> object;
    Handle listener;
    bool used = true;
  };

  ClusterObjects& objects_;
  const Task on_change_;
  std::map<std::string, Held> held_;
};

}  // namespace kvsync::mount
