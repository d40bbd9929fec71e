#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/trigger.h"
#include "canary/registry.h"
#include "outputs/secret/namespaces.h"
#include "outputs/secret/secret_writer.h"
#include "pipeline/pipeline.h"
#include "sync/generated_objects.h"
#include "sync/generator_run.h"
#include "sync/template_loader.h"
#include "sync/vaults.h"

namespace kvsync::sync {

// What all deliveries share. It outlives them.
struct DeliveryContext {
  const outputs::Services& services;
  outputs::Namespaces& namespaces;
  Vaults& vaults;
  fetch::Cache& cache;
  outputs::SecretWriter::Claims& claims;
  write::Writer& writer;
  write::Generations& generations;
  canary::Registry* canaries = nullptr;  // null if no workload is restarted
};

// One resource's Secret in one namespace. It joins a pipeline to the Secret's writer, and reports how they
// fare.
class Delivery final : private pipeline::Output {
 public:
  struct Expiry {
    bool operator==(const Expiry&) const = default;

    std::string vault;
    std::string object;
    UnixSeconds time = 0;
  };

  // What the deliveries of one cluster resource have in common. It outlives them.
  struct Shared {
    gate::Decisions decisions;
    std::weak_ptr<const outputs::Desired> desired;  // the last that one of them made
    std::unique_ptr<std::set<std::string>> changed_keys;
  };

  // `history` is what an earlier process delivered. `on_outcome` must only schedule a look at outcome().
  Delivery(const DeliveryContext& context, const kube::Subject& owner, std::string ns,
           pipeline::History history, Task on_outcome, Shared* shared = nullptr);

  // `own_vault` is for a recipe that states its vault. It must outlive the delivery, and is empty while the
  // credential is being read. Call Wake when it changes.
  void SetRecipe(api::Recipe recipe, const std::optional<plan::Vault>* own_vault = nullptr);
  // See Pipeline::SetRollback. Repeating the same costs nothing.
  void SetRollback(std::shared_ptr<const api::Undo> undo);
  // Call it after SetRecipe.
  void SetHolders(std::shared_ptr<const outputs::Holders> holders) {
    if (writer_) writer_->SetHolders(std::move(holders));
  }
  // Reads the vault and looks at the Secret afresh.
  void Refresh();
  void Wake() override { turn_.Fire(); }

  // Nothing while work on a new recipe, a refresh or a new version is under way.
  const Outcome& outcome() const { return outcome_; }
  const pipeline::History& delivered() const { return pipeline_.history(); }
  const std::vector<Expiry>& expiries() const { return expiries_; }
  std::optional<TimePoint> last_success() const;
  // The Fingerprint of the last data that this process delivered.
  uint64_t delivered_data() const { return delivered_data_; }
  // A key of that data which no variable could hold; empty if there is none.
  const std::string& unfit_for_env() const { return unfit_for_env_; }
  // These two are as in pipeline::Progress.
  UnixSeconds newer_at() const { return newer_at_; }
  const api::Versions& outlived() const { return outlived_; }
  // The keys that writes have changed since the last call. Null if there was no write.
  std::unique_ptr<std::set<std::string>> TakeChangedKeys() { return std::move(changed_keys()); }
  // Those of the last data that this process delivered. May be null.
  const TemplateLoader::Texts& delivered_templates() const { return delivered_templates_; }
  // Whether its terms are met by there being no Secret.
  bool absent() const { return absent_; }
  bool request_in_flight() const { return writer_ && writer_->request_in_flight(); }

 private:
  void Take(gate::Passed passed) override;
  void Forget() override;
  gate::Decisions* shared_decisions() override { return shared_ == nullptr ? nullptr : &shared_->decisions; }
  Outcome Settle(const api::Plan& plan, const std::vector<pipeline::Unsettled>& objects) override;

  void BeginWork();
  void Reconcile();
  Outcome Advance();
  void Resume();
  void NoteData(const api::NamedBytes& data);
  std::unique_ptr<std::set<std::string>>& changed_keys() {
    return shared_ == nullptr ? changed_keys_ : shared_->changed_keys;
  }
  Outcome SupplyTemplates();
  Outcome SupplyGenerated();
  void Record();

  const DeliveryContext& context_;
  const kube::Subject& owner_;
  const std::string ns_;
  const Task on_outcome_;
  Shared* const shared_;
  Trigger turn_;
  const std::optional<plan::Vault>* own_vault_ = nullptr;
  std::vector<Handle> vault_listeners_;
  std::unique_ptr<TemplateLoader> templates_;  // null unless the recipe lacks some
  TemplateLoader::Texts delivered_templates_;
  pipeline::Pipeline pipeline_;
  std::unique_ptr<GeneratorRun> generators_;       // null unless the spec has some
  std::unique_ptr<GeneratedObjects> unsettled_;    // may be null
  std::unique_ptr<outputs::SecretWriter> writer_;  // null with policy None

  Outcome outcome_;
  std::vector<Expiry> expiries_;
  std::optional<TimePoint> work_began_;
  std::optional<TimePoint> last_success_;
  uint64_t taken_data_ = 0;
  uint64_t delivered_data_ = 0;
  std::string unfit_for_env_;
  std::unique_ptr<std::set<std::string>> changed_keys_;
  bool absent_ = false;
  bool resuming_ = false;  // the writer has been asked for what an earlier process wrote
  UnixSeconds newer_at_ = 0;
  api::Versions outlived_;
};

// The earliest of their last successes.
std::optional<TimePoint> OldestSuccess(const std::map<std::string, Delivery>& deliveries);

}  // namespace kvsync::sync
