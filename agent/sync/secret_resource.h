#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "inputs/kvsync/decode.h"
#include "outputs/secret/deletion_policy.h"
#include "outputs/secret/pruner.h"
#include "sync/data_revision.h"
#include "sync/delivered_spec.h"
#include "sync/delivery.h"
#include "sync/expiries.h"
#include "sync/reporter.h"
#include "sync/rollbacks.h"

namespace kvsync::sync {

// A KeyVaultSecret, which has one Delivery, or a ClusterKeyVaultSecret, which has one for each namespace that
// it selects. It sums their outcomes up in its status.
class SecretResource {
 public:
  // Does nothing but listen until `started`, which the controller sets when it knows every resource.
  SecretResource(const DeliveryContext& context, const bool& started, const kube::Type& type,
                 const Value& resource);

  void Observe(const Value& resource);
  // Brings the deliveries in line with the spec and the namespaces.
  void Reconcile();
  void OnNamespaceChange(const std::string& ns);
  void WarnOfExpiries() { expiries_.Check(context_.services, reporter_, deliveries_); }

  const std::string& uid() const { return reporter_.subject().uid; }
  void ReportGauges(const metrics::Report& report) const;
  // Calls `visit` for each namespace that it delivers to, if the data has ever been rotated.
  using RotationVisitor = std::function<void(const std::string& ns, const kube::Subject&,
                                             const std::shared_ptr<const api::SecretSpec>&, const Status&)>;
  void VisitIfRotated(const RotationVisitor& visit) const;

 private:
  api::Recipe CurrentRecipe() const;
  bool Selects(const std::string& ns) const;
  // What the status says was delivered.
  pipeline::History Recorded() const;
  void Add(const std::string& ns, const pipeline::History& history);
  void ApplyDeletionPolicy();
  // Whether the Secrets' owners follow the spec. If they cannot be made to, says so in the status.
  bool CheckDeletionPolicy();
  void Report();
  // Gives nothing while a delivery is at work.
  Outcome SumOutcomes() const;
  void RecordTemplates(Status& status) const;
  void RecordVersions(Status& status);
  void RecordDates(Status& status) const;
  void RecordSuspension(Status& status) const;
  std::string SuccessMessage(const Status& status, size_t ready) const;

  const DeliveryContext& context_;
  const bool& started_;
  Reporter reporter_;
  Requested requested_;
  std::optional<Requested> reconciled_;
  Result<inputs::SecretResource> decoded_;
  std::unique_ptr<outputs::DeclaredTarget> new_target_;  // null once ApplyDeletionPolicy has taken it
  Handle indexed_;
  DeliveredSpec delivered_spec_;
  DataRevision data_revision_;
  Trigger report_;
  std::unique_ptr<outputs::DeletionPolicy> deletion_policy_;  // null once it has succeeded
  std::unique_ptr<Delivery::Shared> shared_;                  // only for a cluster resource
  std::map<std::string, Delivery> deliveries_;
  std::unique_ptr<outputs::Pruner> pruner_;  // only for a cluster resource
  ExpiryWarnings expiries_;
  Rollbacks rollbacks_{context_, reporter_, deliveries_, delivered_spec_, report_};
};

}  // namespace kvsync::sync
