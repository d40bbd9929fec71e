#pragma once

#include "explain/explain.h"

namespace kvsync::explain {

// All that is failing in a namespace, or in the cluster.
struct Overview {
  // Each group is the faults of one cause, and is not empty. A missing controller comes first, and then the
  // largest group.
  std::vector<std::vector<Diagnosis>> groups;
  size_t checked = 0;  // resources, workloads and pods
  std::optional<Leadership> leadership;
  std::vector<Unchecked> unchecked;
  // What a namespace's users often may not read. Unlike `unchecked`, these leave the result healthy.
  bool secrets_unseen = false;  // nothing looked whether the Secrets of resources and pods exist
  std::vector<std::string> kinds_unseen;
};

// An empty `ns` stands for all namespaces, and the cluster-scoped kinds. The number of requests depends on
// the number of pages in the lists, and not on that of the faults.
Result<Overview> TakeOverview(Cluster& cluster, const std::string& ns);

}  // namespace kvsync::explain
