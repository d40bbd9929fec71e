#pragma once

#include "kube/client.h"
#include "kube/events.h"
#include "kube/scope.h"
#include "kube/tracker.h"
#include "metrics/metrics.h"
#include "outputs/secret/write_window.h"

namespace kvsync::outputs {

// What all parts of the controller share. It outlives them.
struct Services {
  Loop& loop;
  kube::Client& client;
  kube::Events& events;
  metrics::Metrics& metrics;
  kube::Tracker& secrets;
  WriteWindow& writes;
  kube::ControllerScope scope;
};

}  // namespace kvsync::outputs
