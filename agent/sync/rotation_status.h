#pragma once

#include <memory>
#include <optional>
#include <string>

#include "api/history.h"
#include "canary/coordinator.h"

namespace kvsync::sync {

// The parts of a status that most resources never have. They are all that suspensions, rollbacks and canaries
// keep.
struct RotationStatus {
  struct Rollback {
    bool operator==(const Rollback&) const = default;

    api::Undo undo;
    std::string spec_digest;  // of the spec that it began under; another one ends it
    std::string why;
    bool pending = false;    // it has not been delivered yet
    bool automatic = false;  // its last step was for a canary
    // The ids of rejected versions that came in one delivery. They may be a pair, so their rollbacks end
    // together.
    std::vector<std::vector<std::string>> together;
  };

  struct Canary {
    bool operator==(const Canary&) const = default;

    canary::Trial trial;
    api::Undo undo;  // of all deliveries since the last one that passed
    // The data's revision before them, which comes back with its versions. Empty once an edit has changed the
    // data.
    std::string data_revision;
  };

  static RotationStatus Parse(const Value& status);
  // Adds all but the condition Suspended.
  void AddTo(Value& status) const;
  bool operator==(const RotationStatus&) const = default;

  UnixSeconds suspended_since = 0;
  std::string delivered_spec;
  std::optional<Rollback> rollback;
  std::string rollback_error;  // why the last attempt came to nothing; the next delivery clears it
  std::optional<Canary> canary;
};

}  // namespace kvsync::sync
