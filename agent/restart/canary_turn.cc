#include "restart/canary_turn.h"

namespace kvsync::restart {

void CanaryTurn::Join(const Workload& workload) {
  if (context_.options.canaries == nullptr) return;
  joined_.Cancel();
  shown_.subject = workload.subject;
  shown_.uses.clear();
  for (const Use& use : workload.uses) shown_.uses.insert(use.secret);
  joined_ = context_.options.canaries->Add(shown_);
}

CanaryTurn::Answer CanaryTurn::Ask(const Workload& workload, const Decision& decision, UnixSeconds rolled_at,
                                   bool due, bool writable) {
  const canary::Registry* registry = context_.options.canaries;
  if (registry == nullptr) return due ? Answer::kRoll : Answer::kWait;
  shown_.outdated = decision.changed;
  shown_.known = true;
  shown_.due = due;
  shown_.startable = writable && decision.obstacle.empty() && decision.missing.empty();
  shown_.complete = workload.complete;
  shown_.passive = workload.progress == Progress::kPassive;
  shown_.serving = workload.serving;
  shown_.risk = workload.risk;
  shown_.rolled_at = rolled_at;
  shown_.remedy = workload.remedy;
  registry->Notify(shown_);

  const bool allowed = due && registry->MayRoll(shown_);
  const bool waited = std::exchange(shown_.blocked, due && !allowed);
  const std::string canary = shown_.blocked ? registry->CanaryFor(shown_) : "";
  if (std::exchange(announced_, canary) != canary && !canary.empty())
    context_.events.Normal(
        workload.subject, "WaitingForCanary",
        fmt::format("the pods keep their data until {} is available with the new", canary));
  return !allowed ? Answer::kWait : waited ? Answer::kLookAgain : Answer::kRoll;
}

}  // namespace kvsync::restart
