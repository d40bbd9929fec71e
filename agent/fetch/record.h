#pragma once

#include <memory>

#include "api/plan.h"

namespace kvsync::fetch {

// What the controller, which polls, has delivered for the same spec.
struct Record {
  bool operator==(const Record&) const = default;

  std::shared_ptr<const api::Versions> versions;  // null if nobody else polls
  bool current = false;                           // its last look at the vault worked
  // The same versions, even while the controller fails. They are the last good ones.
  std::shared_ptr<const api::Versions> delivered;
};

}  // namespace kvsync::fetch
