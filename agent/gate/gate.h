#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "fetch/subscription.h"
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
};

// A verdict has data, an error or both. If it has both, the new objects were refused, and `passed` is the
// last good data, rendered again for a destination that lacks it.
struct Verdict {
  std::optional<Passed> passed;
  std::optional<Error> error;
};

// Stands between the vault and one destination. It renders each set of objects, and compares a doubtful
// result with the last good one. That one comes from memory or, after a restart and for a new mount, from the
// vault by its recorded versions.
class Gate {
 public:
  explicit Gate(fetch::Cache& cache);
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate();

  // Until the result has been delivered, `done` is called again whenever a date may have changed the verdict.
  // `tenant` must outlive the gate.
  void Submit(api::Plan plan, Render render, api::Fetched objects, LastDelivery previous,
              std::string_view tenant, std::function<void(Verdict)> done);
  // Gives the objects that were last submitted, or null after Reset.
  const api::Fetched* submitted() const { return submitted_.get(); }
  // Says that the last verdict, if it had no error, has reached the destination.
  void Delivered();
  // Lets go of every value. Call it when the plan changes or the right to the values has gone.
  void Reset();

 private:
  struct Review;

  void Run();
  void Replay();
  void OnReplay();

  fetch::Cache& cache_;
  std::shared_ptr<const api::Fetched> submitted_;
  std::shared_ptr<const api::Fetched> delivered_;  // under the same plan; may be null
  std::unique_ptr<Review> review_;                 // null once the verdict is final, or has been delivered
  bool passed_ = false;  // the last verdict had no error, and has not been delivered
};

}  // namespace kvsync::gate
