#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/loop.h"
#include "metrics/metrics.h"
#include "usage/survey.h"

namespace kvsync::usage {

// Keeps the gauge of workloads that run an older version than is delivered. A scrape starts the lists of pods
// that are due, and later scrapes show the result. So it costs nothing while nobody scrapes, or all pods are
// up to date.
class OutdatedWorkloads {
 public:
  struct Rotations {
    // For each namespace with a resource that has rotated, a number that changes with each delivery.
    std::function<std::map<std::string, size_t>()> stamps;
    // Those resources, for one namespace.
    std::function<std::vector<Source>(const std::string& ns)> sources;
  };

  OutdatedWorkloads(Loop& loop, kube::Client& client, metrics::Metrics& metrics, Rotations rotations);

 private:
  struct Namespace {
    size_t stamp = 0;
    TimePoint changed;
    TimePoint due;                                           // for the next list
    std::set<std::pair<std::string, std::string>> outdated;  // workloads and objects
  };

  void OnScrape(const metrics::Report& report);
  void ListNext();

  Loop& loop_;
  kube::Client& client_;
  const Rotations rotations_;
  std::map<std::string, Namespace> namespaces_;
  Handle listing_;
  Handle gauge_;
};

}  // namespace kvsync::usage
