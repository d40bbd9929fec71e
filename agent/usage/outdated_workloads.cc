#include "usage/outdated_workloads.h"

#include <algorithm>

#include "kube/list.h"

namespace kvsync::usage {

using namespace std::chrono_literals;

OutdatedWorkloads::OutdatedWorkloads(Loop& loop, kube::Client& client, metrics::Metrics& metrics,
                                     Rotations rotations)
    : loop_(loop),
      client_(client),
      rotations_(std::move(rotations)),
      gauge_(metrics.OnScrape([this](const metrics::Report& report) { OnScrape(report); })) {}

void OutdatedWorkloads::OnScrape(const metrics::Report& report) {
  const std::map<std::string, size_t> stamps = rotations_.stamps();
  std::erase_if(namespaces_, [&stamps](const auto& item) { return !stamps.contains(item.first); });
  for (const auto& [ns, stamp] : stamps) {
    Namespace& known = namespaces_[ns];
    if (std::exchange(known.stamp, stamp) != stamp) known.changed = known.due = loop_.Now();
    for (const auto& [workload, object] : known.outdated)
      report(metrics::Gauge::kOutdatedWorkload,
             {{"namespace", ns}, {"workload", workload}, {"object", object}}, 1);
  }
  if (!listing_) ListNext();
}

void OutdatedWorkloads::ListNext() {
  listing_.Cancel();
  const auto next =
      std::ranges::min_element(namespaces_, {}, [](const auto& item) { return item.second.due; });
  if (next == namespaces_.end() || next->second.due > loop_.Now()) return;
  next->second.due = TimePoint::max();

  const auto survey = std::make_shared<Survey>(rotations_.sources(next->first), Query());
  const auto on_end = [this, survey, ns = next->first](const Result<kube::Reply>& reply) {
    if (const auto found = namespaces_.find(ns); found != namespaces_.end()) {
      Namespace& known = found->second;
      if (kube::IsOk(reply)) known.outdated.clear();
      for (const Row& row : survey->Rows()) {
        if (std::ranges::any_of(row.pods, [](const auto& pod) { return pod.second == Verdict::kOlder; }))
          known.outdated.emplace(row.workload, row.object);
      }
      // Pods are mostly replaced soon after a rotation, or not for a long time. The first list may precede a
      // start.
      const Duration age = loop_.Now() - known.changed;
      if (!known.outdated.empty() || !kube::IsOk(reply) || age < 1min)
        known.due = std::min(known.due, loop_.Now() + std::clamp<Duration>(age / 4, 5s, 10min));
    }
    ListNext();
  };
  listing_ = kube::List(
      client_,
      kube::FirstPage(kube::kPod, next->first,
                      {{"fieldSelector", "status.phase!=Succeeded,status.phase!=Failed"}}),
      [survey](const Value& pod) { survey->AddPod(pod); }, on_end);
}

}  // namespace kvsync::usage
