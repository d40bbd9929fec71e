#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>

#include "base/listeners.h"
#include "base/trigger.h"
#include "fetch/slot.h"

namespace kvsync::fetch {

// Whether one identity can read one vault, judged from the reads that are made anyway. It fails only when
// all of them do. A missing or disabled object is an answer, and throttling is no evidence either way.
class Health {
 public:
  // How long nobody must have read the vault before its failures are forgotten.
  static constexpr Duration kUnusedAfter = std::chrono::seconds(10);
  // The failures that may be the whole vault's. Of several, the first is shown.
  static constexpr std::array kCauses{Reason::kFirewallBlocked, Reason::kCredentialRejected,
                                      Reason::kVaultUnreachable, Reason::kAccessDenied};

  Health(Loop& loop, std::shared_ptr<const api::Source> source);

  // The outcome is empty until reads have shown it, or the vault has proved unused. An error names no object.
  const Outcome& outcome() const { return outcome_; }
  // Called when outcome() changes, in the middle of the cache's work. A listener must not drop this object.
  Handle OnOutcome(Task listener) { return listeners_.Add(std::move(listener)); }

  // The poller calls these three. It passes its slots to Watch when it starts, and null when it ends.
  void Watch(const std::map<azure::ObjectId, Slot>* slots);
  void OnSuccess(const Slot& slot);
  // This must be called before the slot loses its value.
  void OnFailure(const Slot& slot, const Error& error);

 private:
  void Judge();
  void Set(Result<> outcome);

  Loop& loop_;
  const std::shared_ptr<const api::Source> source_;
  const std::map<azure::ObjectId, Slot>* slots_ = nullptr;
  TimePoint unused_at_;
  // The last object that was read without being polled. Its slot may be gone, but it shows that the identity
  // has some access.
  std::optional<std::string> read_once_;
  Outcome outcome_;

  Listeners<> listeners_;
  Trigger judge_;
};

}  // namespace kvsync::fetch
