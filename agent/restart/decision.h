#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "restart/secret_state.h"
#include "restart/workload.h"

namespace kvsync::restart {

// The data that a workload's pods started with is recorded as a map from Use::Id to a digest, or to one of
// these.
inline constexpr std::string_view kHoldsNothing = "absent";  // they started without this optional data
inline constexpr std::string_view kHoldsOlder = "older";     // it changed before its digest was taken
inline constexpr std::string_view kUndecided;  // whatever comes next is the starting point; never stored
inline constexpr std::string_view kHoldsForeign = "foreign";  // what somebody else wrote; never stored

struct DecisionInput {
  const Workload& workload;
  const StringMap& held;  // from the last Decision, or the stored DigestRecord
  std::function<const SecretState&(const std::string& name)> secret;
  UnixSeconds agent_started = 0;
  // When the oldest of the workload's pods was made. Nothing until a Decision has asked for it.
  std::optional<UnixSeconds> oldest_pod;
};

struct Decision {
  StringMap held;                 // what the pods hold now
  StringMap after_rollout;        // what new pods would
  std::set<std::string> changed;  // the Secrets that make the two differ
  std::string missing;            // required data of ours that has gone, so that new pods could not start
  std::string obstacle;           // any other reason why they could not, and what to do
  TimePoint not_before;           // until then, new pods might still get old files
  bool needs_oldest_pod = false;  // the rest is not to be trusted until DecisionInput::oldest_pod is given
};

// Compares what a workload's pods hold with what its Secrets hold. Pure.
Decision Decide(const DecisionInput& input);

}  // namespace kvsync::restart
