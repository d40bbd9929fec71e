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
struct Past {
  std::shared_ptr<const api::Versions> versions;
  std::shared_ptr<const api::SecretSpec> spec;  // the one that selected those versions
  // The data itself. A Secret's is in the cluster, so its writer makes this comparison: see Passed.
  std::shared_ptr<const Content> held;
  // Whether this very spec delivered those versions to this very destination.
  bool same_spec = false;
};

// Data that may be delivered.
struct Passed {
  api::Bundle bundle;
  std::shared_ptr<const api::Versions> versions;
  std::vector<Notice> warnings;
  // A destination whose data was not in Past::held must first ask MayReplace. It gives this or, if it is
  // null, the bare data.
  std::shared_ptr<const Content> doubtful;
};

// With both parts, the new objects were refused, and `passed` is the last good data, made again for a
// destination that lacks it.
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
  void Submit(api::Plan plan, Render render, api::Fetched objects, Past past, std::string_view tenant,
              std::function<void(Verdict)> done);
  // The objects that were last submitted; null after Reset.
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
