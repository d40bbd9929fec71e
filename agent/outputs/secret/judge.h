#pragma once

#include <functional>
#include <string>
#include <vector>

#include "outputs/secret/desired.h"

namespace kvsync::outputs {

// A resource that targets the same Secret.
struct Peer {
  const kube::Subject* owner;
  api::Policy policy;
  bool held = false;  // whether it had the Secret, or its keys, when that was last seen
  const Desired* desired = nullptr;
};

// What a resource's spec says of one Secret.
enum class Interest : uint8_t {
  kUnknown,  // no such resource is known
  kWants,
  kLetGo,  // it targets another Secret, or none
};

// All that Judge goes by.
struct Case {
  const kube::Subject& owner;
  const Desired& desired;
  // The Secret as the API server has it; null if there is none.
  const Value& live;
  std::vector<Peer> peers;
  // The uid of the Secret that this resource last owned, which stays its own even if stripped of our marks.
  std::string owned_uid;
  bool held = false;
  // Takes an OwnerName.
  std::function<Interest(const std::string&)> interest = [](const std::string&) {
    return Interest::kUnknown;
  };
  // Whether the resource has delivered its current spec, here or in another namespace.
  bool spec_delivered = false;
  // The time to record for the keys that change. Zero for a repair, which gives pods nothing new.
  UnixSeconds changed_at = 0;
  UnixSeconds now = 0;
  Holders holders;
};

struct Verdict {
  enum class Action : uint8_t {
    kNone,
    kApply,
    // Apply cannot remove what another manager owns. This patch does, and sets all the data in the same
    // step. Its result is judged again.
    kMergePatch,
    kDelete,
  };

  Action action = Action::kNone;
  Value body;
};

// Decides, as a pure function, what makes the Secret as desired, or why it must be left alone. Every write
// holds only for the state that was judged.
Result<Verdict> Judge(const Case& given);

}  // namespace kvsync::outputs
