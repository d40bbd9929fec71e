#pragma once

#include <set>
#include <string>

#include "api/vault_object.h"
#include "base/loop.h"

namespace kvsync::sync {

// Tells a queue that gets no events from one that has none to get: the vault keeps changing, and nothing is
// heard of it.
class QueueSilence {
 public:
  // Event Grid may lose an event, so one missed version is no evidence.
  static constexpr size_t kMissedVersions = 3;
  // A poll may be quicker than the event.
  static constexpr Duration kPatience = std::chrono::seconds(30);

  // `silent` is what an earlier process had found. `on_change` is called when silent() changes.
  QueueSilence(Loop& loop, bool silent, Task on_change)
      : loop_(loop), on_change_(std::move(on_change)), silent_(silent), since_(loop.WallNow()) {}

  // Takes a new version that no event has announced.
  void OnMissed(const api::VaultObject& object);
  // For any event about the vault.
  void Reset();

  bool silent() const { return silent_; }

 private:
  Loop& loop_;
  const Task on_change_;
  bool silent_;
  UnixSeconds since_;  // the event of an older version may have come already
  std::set<std::string> missed_;
  Handle verdict_;
};

}  // namespace kvsync::sync
