#pragma once

#include <memory>
#include <vector>

#include "api/receipt.h"
#include "fetch/cache.h"

namespace kvsync::fetch {

// Follows the versions that an earlier process delivered through lists of their vaults, in place of reading
// them. Each is still read when a list differs or omits it, and in the sweep.
class VersionWatch {
 public:
  enum class State : uint8_t {
    kWaiting,
    kCurrent,
    // Something has changed or failed, or all has been read anyway. A Subscription must take over.
    kOver,
  };

  // The receipt has an item for each of `versions`. `on_change` must only schedule a call to Check.
  VersionWatch(Cache& cache, api::Plan plan, std::shared_ptr<const api::Versions> versions,
               const api::Receipt& receipt, std::string_view tenant, Task on_change);
  VersionWatch(const VersionWatch&) = delete;
  VersionWatch& operator=(const VersionWatch&) = delete;
  ~VersionWatch();

  State Check();
  const api::Plan& plan() const { return plan_; }
  // When the oldest of the objects was last known to be current.
  TimePoint confirmed() const;

 private:
  struct Watched {
    std::shared_ptr<Poller> poller;
    const api::ObjectVersion* version;  // null if the entry's object was not delivered
    UnixSeconds updated;
    Slot* slot = nullptr;  // null until its identity has signed in
    Handle sign_in;
  };

  State Check(Watched& watched);

  Cache& cache_;
  const api::Plan plan_;
  const std::shared_ptr<const api::Versions> versions_;
  Reader reader_;
  std::vector<Watched> watched_;
};

}  // namespace kvsync::fetch
