#include "canary/coordinator.h"

#include <algorithm>

namespace kvsync::canary {

void Coordinator::Cover(const std::set<kube::Name>& data) {
  std::erase_if(data_, [&data](const auto& item) { return !data.contains(item.first); });
  for (const kube::Name& name : data) {
    if (!data_.contains(name)) data_.emplace(name, registry_.Add(*this, name));
  }
}

void Coordinator::Follow(const std::optional<Trial>& trial, UnixSeconds delivered, Duration timeout) {
  if (!trial || delivered != delivered_) {
    looking_since_ = complete_since_ = std::nullopt;
    none_is_fit_ = false;
  }
  trial_ = trial;
  delivered_ = delivered;
  timeout_ = timeout;
  Wake();
}

bool Coordinator::HasRolled(const Workload& workload) const {
  return trial_ && workload.rolled_at >= trial_->since && !workload.passive &&
         trial_->workload == workload.Id();
}

bool Coordinator::Allows(const Workload& workload) const {
  // With no canary to wait for, those go ahead that have no pod to lose. The new data may be what they lack.
  const bool its_turn = !trial_ || HasRolled(workload) ||
                        (trial_->workload.empty() ? none_is_fit_ && (workload.passive || !workload.serving)
                                                  : workload.complete && trial_->workload == workload.Id());
  return its_turn && owner_.IsSettled();
}

bool Coordinator::IsOutdated(const Workload& workload) const {
  return std::ranges::any_of(workload.outdated, [&](const std::string& name) {
    return data_.contains({workload.subject.name.ns, name});
  });
}

void Coordinator::Evaluate() {
  std::set<Workload*> workloads;
  for (const auto& [name, handle] : data_) {
    for (Workload* workload : registry_.UsersOf(name)) workloads.insert(workload);
  }
  const std::optional<Trial> before = trial_;
  if (before && registry_.complete() && owner_.IsSettled()) Advance(*before, workloads);
  for (const Workload* workload : workloads) {
    if (workload->blocked && (trial_ != before || registry_.MayRoll(*workload))) workload->wake();
  }
}

void Coordinator::Advance(const Trial& trial, const std::set<Workload*>& workloads) {
  const auto canary = std::ranges::find(workloads, trial.workload, &Workload::Id);
  if (canary != workloads.end() && !(*canary)->known) return;
  canary != workloads.end() && HasRolled(**canary) ? Watch(trial, **canary) : Choose(trial, workloads);
}

// The choice stays open until the canary has rolled. All coordinators rank alike, so those with workloads in
// common agree.
void Coordinator::Choose(const Trial& trial, const std::set<Workload*>& workloads) {
  const Workload* best = nullptr;
  bool any_due = false;
  for (const Workload* each : workloads) {
    if (!IsOutdated(*each)) continue;
    any_due |= each->due;
    if (!each->complete || each->passive || !each->startable) continue;
    if (best == nullptr || std::pair(each->risk, each->Id()) < std::pair(best->risk, best->Id())) best = each;
  }
  complete_since_.reset();
  // By the time that one is due, all have seen the change.
  none_is_fit_ = best == nullptr && any_due;
  if (best != nullptr) {
    if (!any_due || best->Id() == trial.workload) return;
    return owner_.OnTrial({best->Id(), std::max(loop_.WallNow(), best->rolled_at + 1)});
  }
  if (!trial.workload.empty()) return owner_.OnTrial({});

  if (!looking_since_) looking_since_ = loop_.Now();
  // The least leaves time for the workloads to notice the change.
  const TimePoint end = *looking_since_ + std::max<Duration>(timeout_, std::chrono::seconds(40));
  loop_.Now() < end ? turn_.FireAt(end) : owner_.OnTrialEnd("");
}

void Coordinator::Watch(Trial trial, const Workload& canary) {
  looking_since_.reset();
  const bool rolls_again = IsOutdated(canary) && canary.startable;
  if (rolls_again || !canary.complete) complete_since_.reset();
  if (rolls_again) return;

  if (canary.complete) {
    if (!complete_since_) complete_since_ = loop_.Now();
    if (loop_.Now() < *complete_since_ + kSoak) return turn_.FireAt(*complete_since_ + kSoak);
    // Data that came later, and that it does not use, needs a canary of its own.
    return canary.rolled_at < delivered_ ? owner_.OnTrial({}) : owner_.OnTrialEnd(trial.workload);
  }
  if (!trial.failure.empty()) return;
  const int64_t timeout = std::chrono::ceil<std::chrono::seconds>(timeout_).count();
  const UnixSeconds left = std::max(canary.rolled_at, delivered_) + timeout + 1 - loop_.WallNow();
  if (left > 0) return turn_.Fire(std::chrono::seconds(left));
  trial.failure = fmt::format("{} was not available within {}s{}{}", trial.workload, timeout,
                              canary.remedy.empty() ? "" : ". ", canary.remedy);
  owner_.OnTrial(trial);
}

}  // namespace kvsync::canary
