#include "pipeline/lookout.h"

#include <algorithm>
#include <functional>

namespace kvsync::pipeline {

// With the rejected versions named as delivered, a replica that lags cannot make them seem withdrawn.
Lookout::Lookout(fetch::Cache& cache, api::Plan plan, std::shared_ptr<const api::Undo> undo,
                 std::string_view tenant, Task on_change)
    : undo_(std::move(undo)),
      subscription_(cache, std::move(plan),
                    {.delivered = std::make_shared<const api::Versions>(api::Newest(undo_->rejected)),
                     .routine = true,
                     .tenant = tenant},
                    std::move(on_change)) {}

api::Versions Lookout::Outlived(const api::Versions* delivered) {
  const fetch::Snapshot snapshot = subscription_.Current(delivered);
  if (!snapshot.objects || snapshot.error) return {};
  const api::Versions wanted = api::VersionsOf(subscription_.plan(), *snapshot.objects);
  const auto is_superseded = [&](const api::ObjectVersion& rejected) {
    const api::ObjectVersion* next = api::FindRole(wanted, rejected);
    return next != nullptr && next->created >= rejected.created && !api::HasAnyOf(undo_->rejected, {*next}) &&
           !api::HasAnyOf(undo_->restored, {*next});
  };
  if (!api::HasAnyOf(wanted, undo_->rejected)) return undo_->rejected;
  api::Versions outlived = api::Newest(undo_->rejected);
  std::erase_if(outlived, std::not_fn(is_superseded));
  return outlived;
}

}  // namespace kvsync::pipeline
