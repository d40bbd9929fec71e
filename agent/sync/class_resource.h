#pragma once

#include <map>
#include <optional>

#include "inputs/provider_class/provider_class.h"
#include "sync/class_identity.h"
#include "sync/delivery.h"
#include "sync/reporter.h"

namespace kvsync::sync {

// The secretObjects of one SecretProviderClass. Until an annotation or a pod says whom to read them as, the
// class may be another driver's, so nothing is written and nothing is said.
class ClassResource {
 public:
  struct Shared {
    const DeliveryContext& context;
    const plan::Policy& policy;
    const std::optional<ClassMounts>& mounts;
    // Called when wants_pods() changes.
    Task on_change;
  };

  // However many pods start, they cause no more reads than one in this time.
  static constexpr Duration kRefreshSpacing = std::chrono::seconds(5);

  // A workload holds the Secrets for this long after its last pod has ended, so that a restart costs no
  // write.
  static constexpr Duration kHoldingTime = std::chrono::seconds(30);

  ClassResource(const Shared& shared, const Value& resource);

  void Observe(const Value& resource);
  void OnPodsChanged(bool came);
  void OnNamespaceChange();

  const std::string& uid() const { return reporter_.subject().uid; }
  bool delivers() const { return !deliveries_.empty(); }
  bool wants_pods() const { return wants_pods_; }
  void ReportGauges(const metrics::Report& report) const;

 private:
  void Reconcile();
  void StartOver(const std::optional<ClassIdentity>& identity);
  std::optional<ClassIdentity> ChooseIdentity();
  // Looks for the credential that an earlier process noted, on the Secrets from this one on.
  void Recall(size_t index);
  void SignIn(const api::VaultSpec& own_vault, const ClassIdentity& identity);
  void Deliver(const inputs::SecretRecipes& recipes, const ClassIdentity& identity);
  // A new holder is passed on at once, and the loss of one only if `settled`.
  void UpdateHolders(bool settled);
  void OnSource(SourceResult source);
  void Refresh();
  void Report();

  const Shared& shared_;
  Reporter reporter_;
  Requested requested_;
  std::string account_;
  std::string interval_;
  bool wants_pods_ = false;
  std::optional<Result<inputs::SecretRecipes>> decoded_;  // nothing without secretObjects
  bool edited_ = false;
  Handle indexed_;

  std::optional<PodCredential> last_pod_;
  bool recalled_ = false;
  Handle recall_;

  std::optional<ClassIdentity> identity_;  // nothing while the class is left alone
  std::optional<plan::Vault> vault_;       // nothing while the credential is being read
  std::optional<SourceLoader> loader_;
  std::map<std::string, Delivery> deliveries_;  // by the Secret's name

  std::shared_ptr<const outputs::Holders> holders_;  // as the deliveries have them; may be null
  Handle release_;

  TimePoint next_refresh_;
  Trigger reconcile_;
  Trigger refresh_;
  Trigger report_;
};

}  // namespace kvsync::sync
