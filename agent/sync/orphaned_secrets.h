#pragma once

#include <map>

#include "kube/client.h"
#include "kube/events.h"

namespace kvsync::sync {

// Deleting a class with --cascade=orphan is meant to keep its Secrets. The garbage collector removes only the
// class from their owners, so this removes the workloads too.
class OrphanedSecrets {
 public:
  OrphanedSecrets(Loop& loop, kube::Client& client) : loop_(loop), client_(client) {}

  // Does nothing unless the class is being deleted in that way.
  void Observe(const Value& provider_class);

 private:
  void Release(const kube::Name& secret, const kube::Subject& owner, int failures);

  Loop& loop_;
  kube::Client& client_;
  std::map<kube::Name, Handle> releases_;
};

}  // namespace kvsync::sync
