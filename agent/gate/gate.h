#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "fetch/subscription.h"
#include "gate/decisions.h"

namespace kvsync::gate {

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
  // `tenant` must outlive the gate, and so must `shared`, which is null unless all who use it render alike.
  void Submit(api::Plan plan, Render render, api::Fetched objects, LastDelivery previous,
              std::string_view tenant, std::function<void(Verdict)> done, Decisions* shared = nullptr);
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
  std::shared_ptr<Decisions::Pending> shared_;     // kept for other gates to find; may be null
  std::unique_ptr<Review> review_;                 // null once the verdict is final, or has been delivered
  bool passed_ = false;  // the last verdict had no error, and has not been delivered
};

}  // namespace kvsync::gate
