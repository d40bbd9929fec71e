#pragma once

#include <memory>

#include "api/history.h"
#include "fetch/subscription.h"

namespace kvsync::pipeline {

// Follows what a plan would give if it had not been rolled back, and says when the rollback has served its
// purpose.
class Lookout {
 public:
  // `on_change` must only schedule a call of IsOver.
  Lookout(fetch::Cache& cache, api::Plan plan, std::shared_ptr<const api::Undo> undo, std::string_view tenant,
          Task on_change);

  // Whether a rejected version has a successor, or the plan would take none of them any more. A change to
  // some other object must not bring a rejected version back.
  bool IsOver(const api::Versions* delivered);

 private:
  const std::shared_ptr<const api::Undo> undo_;
  fetch::Subscription subscription_;
};

}  // namespace kvsync::pipeline
