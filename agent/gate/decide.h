#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "api/receipt.h"
#include "gate/rules.h"

namespace kvsync::gate {

// Makes the data of one spec from its objects. It is pure, and runs on a worker.
using Render = std::function<Result<api::Bundle>(const api::Fetched&)>;

// What was last delivered to one destination. Each part may be null.
struct LastDelivery {
  std::shared_ptr<const api::Versions> versions;
  std::shared_ptr<const api::SecretSpec> spec;  // the one that selected those versions
  // The delivered data. It is null for a Secret, whose writer compares with what is in the cluster.
  std::shared_ptr<const Content> held;
  // Whether this very spec delivered those versions to this very destination.
  bool same_spec = false;
};

// Data that may be delivered.
struct Passed {
  api::Bundle bundle;
  std::shared_ptr<const api::Versions> versions;
  std::vector<Notice> warnings;
  // Set if the data has a fault. A Secret's writer must call MayReplace with this or, if it is null, with the
  // bare data.
  std::shared_ptr<const Content> doubtful;
  std::optional<api::Receipt> receipt;
};

// A verdict has data, an error or both. If it has both, the new objects were refused, and `passed` is the
// last good data, rendered again for a destination that lacks it.
struct Verdict {
  std::optional<Passed> passed;
  std::optional<Error> error;
};

// All that a worker needs to decide on a set of objects.
struct Submission {
  api::Plan plan;
  Render render;
  std::shared_ptr<const api::Fetched> objects;
  LastDelivery previous;
  std::shared_ptr<const api::Fetched> earlier;  // the last good objects; may be null
  bool replayed = false;                        // the vault has been asked for them
};

struct Decision {
  Verdict verdict;
  bool needs_replay = false;  // there is no verdict until the last good objects have been read again
  UnixSeconds changes_at = Validity::kForever;   // when the verdict may be another
  UnixSeconds holds_until = Validity::kForever;  // when its warnings may be others
};

// The dates of a Secret's present content are not known here, and the wall clock may be set.
inline constexpr UnixSeconds kLongestWait = 3600;

// Renders the objects, and judges the result. It is pure, and runs on a worker.
Decision Decide(const Submission& input, UnixSeconds now);

}  // namespace kvsync::gate
