#pragma once

#include <map>
#include <memory>
#include <string>

#include "canary/coordinator.h"
#include "sync/delivered_spec.h"
#include "sync/delivery.h"
#include "sync/reporter.h"

namespace kvsync::sync {

// Begins and ends one resource's rollbacks, on request or for a canary that fails. All its state is in the
// status.
class Rollbacks final : private canary::Coordinator::Owner {
 public:
  // `report` makes the resource sum its deliveries up, with Review and Conclude.
  Rollbacks(const DeliveryContext& context, Reporter& reporter, std::map<std::string, Delivery>& deliveries,
            const DeliveredSpec& delivered, Trigger& report)
      : context_(context),
        reporter_(reporter),
        deliveries_(deliveries),
        delivered_(delivered),
        report_(report) {}

  // Takes each valid spec, once the deliveries have it.
  void SetSpec(std::shared_ptr<const api::SecretSpec> spec);
  // Acts on an edit, a forced refresh or a request to roll back. `valid` says whether the present spec is.
  void Reconcile(const Requested& requested, bool refreshed, bool valid);
  // Hands the state to the deliveries and the coordinator. Call it when deliveries have come or gone.
  void Apply();

  // Ends a rollback that is over, or that the deliveries' outcome shows to be impossible. If it returns true,
  // they are at work again.
  bool Review(const Result<>& outcome);
  // Notes a new delivery, if there is one, in `status`. Gives the outcome to report.
  Result<> Conclude(std::optional<api::PastDelivery> delivery, Status& status, Result<> outcome) const;

 private:
  bool IsSettled() const override;
  void OnTrial(const canary::Trial& trial) override;
  void OnTrialEnd(const std::string& passed) override;

  // `canary_failure` is empty for a request.
  void Begin(const Result<api::Undo>& undo, const std::string& canary_failure, RotationStatus& state) const;
  Result<api::Undo> UndoForCanary(const RotationStatus::Canary& canary) const;
  void Commit(RotationStatus state, const std::optional<Requested>& answers = {});
  void NoteForCanary(const api::PastDelivery& delivery, Status& status, RotationStatus& state) const;

  const DeliveryContext& context_;
  Reporter& reporter_;
  std::map<std::string, Delivery>& deliveries_;
  const DeliveredSpec& delivered_;
  Trigger& report_;
  std::shared_ptr<const api::SecretSpec> spec_;       // the last valid one; may be null
  std::unique_ptr<canary::Coordinator> coordinator_;  // only with onFailure: Rollback
};

}  // namespace kvsync::sync
