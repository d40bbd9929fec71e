#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/plan.h"
#include "base/value.h"

// status.history, and how a delivery in it is undone.
namespace kvsync::api {

struct PastDelivery {
  enum class Trigger : uint8_t { kFirst, kVault, kEdit, kRollback };
  static constexpr std::array<std::string_view, 4> kTriggerNames{"First", "Vault", "Edit", "Rollback"};
  // The most versions or keys that one delivery lists, so that a status always fits in the API server.
  static constexpr size_t kMaxListed = 200;

  bool operator==(const PastDelivery& other) const {
    return time == other.time && revision == other.revision;
  }

  // Whether it is known to have left this key as it was, or all keys if `key` is empty.
  bool Spared(const std::string& key = "") const;

  UnixSeconds time = 0;
  std::string revision;
  Trigger trigger = Trigger::kFirst;
  bool truncated = false;
  std::shared_ptr<const Versions> versions;      // those that came; never null
  Versions replaced;                             // those that went
  std::optional<std::vector<std::string>> keys;  // those whose values changed, if that is known
};

// Newest first.
using PastDeliveries = std::vector<PastDelivery>;
inline constexpr size_t kMaxPastDeliveries = 5;

Value HistoryToValue(const PastDeliveries& history);
PastDeliveries HistoryFromValue(const Value& history);

// Sets what came and what went. `before` is null for a first delivery.
void ListChanges(const Versions* before, const std::shared_ptr<const Versions>& after,
                 PastDelivery& delivery);

// Versions to deliver in place of others.
struct Undo {
  bool operator==(const Undo&) const = default;

  Versions restored;  // an empty version stands for an object that was not delivered
  Versions rejected;
};

// What would take back the delivery's new versions. It is empty if there is nothing to return to.
Undo UndoOf(const PastDelivery& delivery);

// Rejects what either rejects. Where both restore a version in one role, `winner` does.
Undo Combined(const Undo& winner, const Undo& other);

// Takes back the last delivery whose versions are still among `current`. Errors say why that cannot be done.
Result<Undo> UndoLast(const PastDeliveries& history, const Versions& current);

// The newest version in each role, and all pinned ones. The namespaces of a cluster resource may differ for a
// while.
Versions Newest(const Versions& versions);

// `versions` with the roles that `restored` has replaced or left out.
Versions Restoring(const Versions& versions, const Versions& restored);

bool HasAnyOf(const Versions& versions, const Versions& wanted);

}  // namespace kvsync::api
