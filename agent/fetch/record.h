#pragma once

#include <memory>

#include "api/plan.h"

namespace kvsync::fetch {

// What the controller has delivered for the spec that a node mounts. Only the controller then needs to poll.
struct Record {
  // Why a node must give exactly the delivered versions, and not the vault's latest.
  enum class Binding : uint8_t { kNone, kSelection, kSuspension, kRollback };

  bool operator==(const Record&) const = default;

  std::shared_ptr<const api::Versions> versions;  // null if the node must poll for itself
  bool current = false;                           // the controller's last read of the vault worked
  // The last good versions. Unlike `versions`, these are set even while the controller fails.
  std::shared_ptr<const api::Versions> delivered;
  Binding binding = Binding::kNone;
  // The versions in the status, even if an earlier spec chose them. They show minAge what is new.
  std::shared_ptr<const api::Versions> last;
};

// Versions to read in place of those that a spec would take.
struct Hold {
  bool SameAs(const Hold& other) const {
    return whole == other.whole &&
           (versions && other.versions ? *versions == *other.versions : versions == other.versions);
  }

  std::shared_ptr<const api::Versions> versions;  // null for none; an empty version leaves the object out
  bool whole = false;  // objects that it lacks are left out too, if the spec can do without them
  bool fresh = false;  // they are not in use, so the vault must be asked whether they are still enabled
};

}  // namespace kvsync::fetch
