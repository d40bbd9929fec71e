#pragma once

#include "azure/session.h"
#include "fetch/cache.h"
#include "gate/notice.h"
#include "kube/events.h"
#include "mount/signer.h"

namespace kvsync::mount {

// What volumes have to work with. All of it outlives them.
struct Services {
  Loop& loop;
  metrics::Metrics& metrics;
  azure::Sessions& sessions;
  fetch::Cache& cache;
  const plan::Policy& policy;
  Objects& objects;
  MakeSigner make_signer;
  kube::Events* events = nullptr;  // null where there is no cluster
  // For a command that prints warnings itself. It may be empty.
  std::function<void(const std::string& target, const gate::Notice&)> on_notice;
};

}  // namespace kvsync::mount
