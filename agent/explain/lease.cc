#include "explain/explain.h"

#include <algorithm>
#include <functional>

#include "base/text.h"

namespace kvsync::explain {
namespace {

// The chart's usual namespace, its Lease, and the controller's field manager.
constexpr const char* kUsualName = "kvsync";
constexpr int64_t kLongestWatchSeconds = 10;

// A Lease can have any name, but the API server records who wrote it.
bool IsControllersLease(const Value& lease) {
  return kube::Name::Of(lease).name == kUsualName ||
         std::ranges::any_of(lease["metadata"]["managedFields"].children(),
                             [](const Value& entry) { return entry["manager"].text() == kUsualName; });
}

// Whoever may not list Leases may still be allowed to read the usual one.
Result<std::vector<Value>> ReadLeases(Cluster& cluster) {
  Result<std::vector<Value>> leases = cluster.List(kube::kLease, "", "metadata.namespace!=kube-node-lease");
  if (leases) {
    std::erase_if(*leases, std::not_fn(IsControllersLease));
    return leases;
  }
  const Value usual = cluster.Get(kube::kLease, {kUsualName, kUsualName}).value_or(Value());
  return usual.IsNull() ? leases : std::vector{usual};
}

bool HasHolder(const Value& lease) { return !lease["spec"]["holderIdentity"].text().empty(); }
int64_t SecondsOf(const Value& lease) { return lease["spec"]["leaseDurationSeconds"].AsInt().value_or(0); }

bool LooksHeld(const Value& lease, UnixSeconds now) {
  const UnixSeconds renewed = ParseTimestamp(lease["spec"]["renewTime"].text()).value_or(0);
  return HasHolder(lease) && std::abs(now - renewed) <= SecondsOf(lease);
}

// Our clock may differ from the holder's. A holder renews several times within a third of its duration.
bool IsAnyRenewed(Cluster& cluster, const std::vector<Value>& leases) {
  int64_t seconds = 0;
  for (const Value& lease : leases) {
    if (HasHolder(lease)) seconds = std::max(seconds, SecondsOf(lease) / 3 + 1);
  }
  for (int64_t waited = 0; waited < std::min(seconds, kLongestWatchSeconds); ++waited) {
    cluster.Wait(std::chrono::seconds(1));
    for (const Value& before : leases) {
      const Value after = cluster.Get(kube::kLease, kube::Name::Of(before)).value_or(Value());
      if (HasHolder(after) && after["spec"]["renewTime"].text() != before["spec"]["renewTime"].text())
        return true;
    }
  }
  return false;
}

}  // namespace

Leadership FindLeadership(Cluster& cluster) {
  using State = Leadership::State;
  const Result<std::vector<Value>> leases = ReadLeases(cluster);
  if (!leases) {
    return {State::kUnknown,
            "whether a controller is running was not checked, as its Lease cannot be read; a status stays as "
            "it is while none runs"};
  }
  std::vector<std::string> vacant;
  for (const Value& lease : *leases) {
    if (!LooksHeld(lease, cluster.Now())) vacant.push_back(kube::Name::Of(lease).ToString());
  }
  if (vacant.size() < leases->size()) {
    if (vacant.empty()) return {State::kHeld};
    // It may be left over from a release that is gone, and no resource says which shard it belongs to.
    return {State::kHeld,
            fmt::format("a controller is running, but the Lease {} is vacant; if that is the shard of this "
                        "resource, its status may be out of date",
                        Join(vacant, ", "))};
  }
  if (IsAnyRenewed(cluster, *leases)) return {State::kHeld};
  return {State::kVacant, fmt::format("no controller holds the Lease{}, so nothing is kept in sync",
                                      vacant.empty() ? " (there is none)" : " " + Join(vacant, " or "))};
}

}  // namespace kvsync::explain
