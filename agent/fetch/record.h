#pragma once

#include <memory>

#include "api/plan.h"

namespace kvsync::fetch {

// What the controller has delivered for the spec that a node mounts. Only the controller then needs to poll.
struct Record {
  bool operator==(const Record&) const = default;

  std::shared_ptr<const api::Versions> versions;  // null if the node must poll for itself
  bool current = false;                           // the controller's last read of the vault worked
  // The last good versions. Unlike `versions`, these are set even while the controller fails.
  std::shared_ptr<const api::Versions> delivered;
};

}  // namespace kvsync::fetch
