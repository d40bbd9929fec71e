#pragma once

#include "fetch/cache.h"
#include "kube/events.h"
#include "mount/resolver.h"

namespace kvsync::mount {

// What volumes have to work with. All of it outlives them.
struct Services {
  Loop& loop;
  metrics::Metrics& metrics;
  fetch::Cache& cache;
  MakeResolver make_resolver;
  kube::Events* events = nullptr;  // null where there is no cluster
};

}  // namespace kvsync::mount
