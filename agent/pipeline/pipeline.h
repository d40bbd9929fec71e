#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/recipe.h"
#include "fetch/version_watch.h"
#include "gate/gate.h"
#include "pipeline/gathering.h"
#include "pipeline/lookout.h"
#include "pipeline/unsettled.h"
#include "plan/make_plan.h"

namespace kvsync::pipeline {

// What has been delivered to one destination.
struct History {
  std::shared_ptr<const api::Versions> versions;  // null if nothing has, or nobody recorded them
  bool of_this_spec = false;  // they answer the current spec and the latest forced refresh
  // The current spec selected all of them for this very destination. A cluster resource records the versions
  // of all its namespaces together.
  bool selected_here = false;
  std::shared_ptr<const api::SecretSpec> spec;  // the spec that selected them; null if unknown
  bool refresh_owed = false;                    // a forced refresh has not succeeded yet
  // An earlier process last said that they were current. Any failure, even an outage, may hide a refusal.
  bool was_ready = false;
};

// Where a pipeline's data goes. No method may call the pipeline's Advance or destroy it.
class Output {
 public:
  enum class Kind : uint8_t {
    kSecret,   // others may change it, so its writer compares new data with what it finds there
    kFiles,    // they stay as they were written, and a pod or a person waits for the first ones
    kNowhere,  // the data is only checked
  };

  virtual ~Output() = default;

  // Schedules a call of Advance.
  virtual void Wake() = 0;
  // Takes data that has passed the gate, in place of any that came before.
  virtual void Take(gate::Passed passed) = 0;
  // Drops the data that it has taken, though not what it has written.
  virtual void Forget() = 0;
  // What it shares with other destinations of the same recipe; null if there are none.
  virtual gate::Decisions* shared_decisions() { return nullptr; }
  // Sees to the objects of entries that generate, and lets go of any that came before. Nothing is delivered
  // until it succeeds. Only the controller writes to a vault, so by default an absent object is a failure.
  virtual Outcome Settle(const api::Plan& plan, const std::vector<Unsettled>& objects) {
    return LeaveToController(plan, objects);
  }
};

// The state of a pipeline. If it is not deliverable and has no error, work is under way. If it is deliverable
// and has an error, the data is the last good data, since the vault is unreachable or its latest versions
// were refused.
struct Progress {
  bool deliverable = false;  // the data that the output took last should be written
  std::optional<Error> error;
  UnixSeconds newer_at = 0;  // as in fetch::Snapshot
  api::Versions outlived;    // see Lookout::Outlived
  bool unchanged = false;    // there is no data, since lists show that what Resume was told of is current
};

// Whether a first delivery should wait for this failure to end. An identity that is being assigned looks like
// one that never will be, so both are waited for.
inline bool IsWorthWaiting(const Error& error) {
  return error.next == Next::kRetry || error.reason == Reason::kIdentityNotReady;
}

// When a first delivery should next call RetrySignIns. All do so on the same beat, so that those who share an
// identity make one request.
inline TimePoint NextSignInRetry(TimePoint now) {
  constexpr Duration kBeat = std::chrono::seconds(2);
  return now + kBeat - now.time_since_epoch() % kBeat;
}

// Turns one recipe into data for one destination, and keeps that data current: plan, fetch, render, check. It
// is level-triggered. Each Advance goes as far as what is known allows, and whatever it then waits for wakes
// the output. It holds no thread while it waits.
//
// What it forgets, and when:
//   Another recipe or identity    the objects that it read before
//   Any failure to plan           those too, and it stops reading
//   A refusal (fetch::IsRefusal)  every value, and so does the output. Files that have been written are still
//   compared with new ones. Any other failure             nothing, so the last good data can be written again
// The History is never forgotten, and holds no value.
class Pipeline {
 public:
  // `ns` is the destination's namespace. It and `output` must outlive the pipeline.
  Pipeline(fetch::Cache& cache, const std::string& ns, Output& output, History history = {});

  // Must precede the first Advance. With `once`, delivered versions stay through edits until a forced
  // refresh.
  void SetRecipe(api::Recipe recipe, Output::Kind kind, bool once = false);
  // Gives the recipe its templates, or others in place of those that it has. The versions stay as they would
  // otherwise.
  void SetTemplates(std::shared_ptr<const api::TemplateTexts> texts);
  const std::shared_ptr<const api::TemplateTexts>& templates() const { return recipe_.templates; }

  // Says that the destination holds the history's versions, with this receipt. They are not read again until
  // something may have changed.
  void Resume(api::Receipt receipt);

  // Gives the recipe the values of its generators.
  void SetGenerated(std::shared_ptr<const std::vector<api::ObjectPtr>> values);
  // Tells of files that the destination holds already, whose versions nobody recorded. With `confirm`, they
  // are not replaced until the vault has been read twice, since one answer may come from a replica that lags.
  void SetExisting(api::NamedBytes files, bool confirm);

  // `labels` are the namespace's. `record` is what the controller delivered, for a pipeline that follows it.
  Progress Advance(const StringMap& labels, const plan::FindVault& find_vault,
                   const fetch::Record& record = {});
  // Stands in for Advance while there is nothing to plan from. With no error, the namespace itself is gone.
  void Halt(const std::optional<Error>& error);

  // Says that the deliverable data is in place, and gives what people should be told of it. Only the writer
  // of a Secret passes what it `replaced`.
  std::vector<gate::Notice> Delivered(std::unique_ptr<gate::Replaced> replaced = nullptr);

  // Delivers the restored versions in place of the rejected ones, until it is called with null.
  void SetRollback(std::shared_ptr<const api::Undo> undo);

  // Reads the vault afresh.
  void Refresh();
  // Reads again what it would for a new recipe, even if that is never refreshed.
  void Resubscribe() { resubscribe_ = true; }
  // Reads nothing more until the next recipe or rollback. What has been read stays in the cache, for others.
  void Freeze();
  // Freezes for good, and drops all other data. Gives the bytes that stay in the cache, or nothing if the
  // last reads gave no good data.
  std::optional<size_t> Retire();
  // Asks again for the tokens that are missing, ahead of their back-off.
  void RetrySignIns() const;

  // Says what the pipeline is waiting for, while work is under way. Gives nothing if it has no plan yet.
  std::optional<Error> Awaiting() const;
  const api::Undo* rollback() const { return rollback_ ? rollback_->undo.get() : nullptr; }
  int64_t generation() const { return recipe_.generation; }
  const History& history() const { return history_; }
  // The plan of the data that the output is taking.
  const api::Plan& plan() const { return subscription_->plan(); }
  // When the oldest of the objects was last known to be current. Meaningful while the data is deliverable.
  std::optional<TimePoint> confirmed() const;

 private:
  // The parts of the output's data that are needed only until it is delivered.
  struct Undelivered {
    std::vector<gate::Notice> warnings;
    std::shared_ptr<const gate::Content> content;  // null for a Secret
  };
  struct FirstRead {
    std::shared_ptr<const api::Versions> versions;  // null until it has ended
    Handle pause;                                   // set until the second read is due
  };

  struct Rollback {
    explicit Rollback(std::shared_ptr<const api::Undo> its_undo) : undo(std::move(its_undo)) {}

    std::shared_ptr<const api::Undo> undo;
    std::optional<Lookout> lookout;
  };

  struct Resumed {
    api::Receipt receipt;
    std::unique_ptr<fetch::VersionWatch> watch;  // null until there is a plan
  };

  // Gives the error unless it is `partial`, as answers are awaited that may add to it; see Gathering.
  std::optional<Error> Gathered(std::optional<Error> error, bool partial);
  // Gives nothing once the objects have to be read.
  std::optional<Progress> WatchVersions(const api::Plan& plan);
  fetch::Hold HoldFor(const fetch::Record& record) const;
  void Subscribe(api::Plan plan, const fetch::Record& record, fetch::Hold hold);
  Progress Deliver(const fetch::Record& record);
  Outcome SettleGenerated(fetch::Snapshot& snapshot);
  api::Versions Outlived();
  void ReadAgain(const api::Fetched& objects);
  void Submit(api::Fetched objects, const fetch::Record& record);
  void OnVerdict(gate::Verdict verdict);
  std::unique_ptr<gate::Replaced> CompareWithHeld(const gate::Content& next) const;
  void DropVerdict();
  void Forget();

  fetch::Cache& cache_;
  const std::string& ns_;
  Output& output_;
  api::Recipe recipe_;
  std::unique_ptr<const Error> invalid_;  // the recipe's own fault; may be null
  History history_;

  std::unique_ptr<fetch::Subscription> subscription_;
  std::unique_ptr<Resumed> resumed_;       // may be null
  std::unique_ptr<FirstRead> first_read_;  // set while existing files wait for a second read
  std::unique_ptr<Rollback> rollback_;     // may be null
  std::unique_ptr<Gathering> gathering_;   // set while a failure is partial
  gate::Gate gate_;
  Outcome verdict_;                             // on the objects that the gate has
  std::shared_ptr<const api::Versions> taken_;  // of the output's data; null if it has none for this recipe
  std::unique_ptr<Undelivered> undelivered_;
  std::shared_ptr<const gate::Content> held_;  // the destination's data, unless that is a Secret; may be null

  Output::Kind kind_ = Output::Kind::kNowhere;
  bool once_ = false;
  bool frozen_ = false;
  bool resubscribe_ = false;
  bool fresh_ = false;       // the next subscription takes nothing from the cache
  bool falls_back_ = false;  // the output has the last good data, since the latest was refused
};

}  // namespace kvsync::pipeline
