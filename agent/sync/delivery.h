#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gate/gate.h"
#include "sync/namespaces.h"
#include "sync/secret_writer.h"
#include "sync/vaults.h"

namespace kvsync::sync {

// The stages that every delivery passes through.
struct Pipeline {
  const Services& services;
  Namespaces& namespaces;
  Vaults& vaults;
  fetch::Cache& cache;
  SecretWriter::Claims& claims;
};

// One resource's Secret in one namespace: plan, fetch, render, check, write. It is level-triggered: each turn
// goes as far as what is known allows, and whatever it then waits for gives it another.
class Delivery {
 public:
  // What an earlier process delivered.
  struct History {
    std::shared_ptr<const api::Versions> versions;
    bool of_this_spec = false;
    // Whether this spec selected all of them for this namespace. A cluster resource's record is of all its
    // namespaces.
    bool selected_here = false;
    std::shared_ptr<const api::SecretSpec> spec;  // the one that they are of; null if unknown
    bool refresh_owed = false;                    // a forced refresh has not succeeded yet
  };

  // For a spec that came from another tool's format, which names no KeyVault and has its own rendering.
  struct Recipe {
    // Gives nothing while the credential is being read. Call Wake when its answer changes.
    std::function<std::optional<Result<api::Plan>>()> plan;
    // Runs on a worker.
    std::function<Result<api::Bundle>(const api::Fetched&)> render;
  };

  struct Expiry {
    bool operator==(const Expiry&) const = default;

    std::string vault;
    std::string object;
    UnixSeconds time = 0;
  };

  // `on_outcome` must only schedule a look at outcome().
  Delivery(const Pipeline& pipeline, const kube::Subject& owner, std::string ns, History history,
           Task on_outcome);

  void SetSpec(std::shared_ptr<const api::SecretSpec> spec, std::shared_ptr<const Recipe> recipe = nullptr);
  // Reads the vault and looks at the Secret afresh.
  void Refresh();
  // Takes another turn, as when its namespace has changed.
  void Wake() { turn_.Fire(); }

  // Nothing while work on a new spec, a refresh or a new version is under way.
  const Outcome& outcome() const { return outcome_; }
  // Of the last data that was delivered; null before the first.
  const History& delivered() const { return delivered_; }
  const std::vector<Expiry>& expiries() const { return expiries_; }
  std::optional<TimePoint> last_success() const;
  // The Fingerprint of the last data that this process delivered.
  uint64_t delivered_data() const { return delivered_data_; }
  bool request_in_flight() const { return writer_ && writer_->request_in_flight(); }

 private:
  // What to tell people once the data is delivered.
  struct News {
    std::vector<gate::Notice> warnings;
    std::vector<std::string> removed_keys;
  };

  void BeginWork();
  void Reconcile();
  Outcome Advance();
  Outcome Subscribe();
  void Render(api::Fetched objects);
  void OnVerdict(gate::Verdict verdict);
  void Record();
  void Announce();
  // Lets go of all that was read, as after a refusal.
  void Forget();

  const Pipeline& pipeline_;
  const kube::Subject& owner_;
  const std::string ns_;
  const Task on_outcome_;
  Trigger turn_;

  std::shared_ptr<const api::SecretSpec> spec_;
  std::shared_ptr<const Recipe> recipe_;  // may be null
  std::unique_ptr<const Error> invalid_;  // may be null
  std::vector<Handle> vault_listeners_;
  std::unique_ptr<fetch::Subscription> subscription_;

  gate::Gate gate_;
  std::shared_ptr<const api::Versions> input_versions_;
  Outcome rendered_;
  bool refresh_ = false;
  bool has_data_ = false;                      // the gate has passed data for this spec
  bool falls_back_ = false;                    // that is the last good data, since the latest was refused
  std::unique_ptr<News> news_;                 // null once it has been told
  std::shared_ptr<const gate::Content> held_;  // with policy None, stands in for the Secret
  std::unique_ptr<SecretWriter> writer_;       // null with policy None

  Outcome outcome_;
  History delivered_;
  std::vector<Expiry> expiries_;
  std::optional<TimePoint> work_began_;
  std::optional<TimePoint> last_success_;
  uint64_t rendered_data_ = 0;
  uint64_t delivered_data_ = 0;
};

// The earliest of their last successes.
std::optional<TimePoint> OldestSuccess(const std::map<std::string, Delivery>& deliveries);

}  // namespace kvsync::sync
