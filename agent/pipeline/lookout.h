#pragma once

#include <memory>

#include "api/history.h"
#include "fetch/subscription.h"

namespace kvsync::pipeline {

// Follows what a plan would give if it had not been rolled back, and says when the rollback has served its
// purpose.
class Lookout {
 public:
  // `on_change` must only schedule a call of Outlived.
  Lookout(fetch::Cache& cache, api::Plan plan, std::shared_ptr<const api::Undo> undo, std::string_view tenant,
          Task on_change);

  // The rejected versions that have a successor, or all if the plan would take none of them any more.
  api::Versions Outlived(const api::Versions* delivered);

 private:
  const std::shared_ptr<const api::Undo> undo_;
  fetch::Subscription subscription_;
};

}  // namespace kvsync::pipeline
