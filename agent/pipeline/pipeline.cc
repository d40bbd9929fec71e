#include "pipeline/pipeline.h"

#include <set>

#include "base/causes.h"
#include "base/faults.h"
#include "base/text.h"
#include "render/render.h"

namespace kvsync::pipeline {
namespace {

using Mode = fetch::ReadOptions::Mode;

constexpr Duration kSecondReadDelay = std::chrono::seconds(1);

Result<api::Bundle> Render(const api::Recipe& recipe, const std::string& ns, const api::Fetched& objects) {
  const api::SecretSpec& spec = *recipe.spec;
  api::Bundle bundle = KVSYNC_UNWRAP(
      recipe.render ? recipe.render(objects)
                    : render::Render(spec, objects, recipe.templates.get(), ns, recipe.generated.get()));
  // With Merge, the type's rules apply to the whole Secret, which only the writer sees.
  if (recipe.for_secret && spec.target.policy == api::Policy::kOwn)
    KVSYNC_TRY(render::CheckSecret(spec.target.type, bundle.data));
  for (const api::Entry& entry : spec.entries) {
    if (entry.mode && !recipe.for_secret) bundle.modes.emplace(entry.key, *entry.mode);
  }
  return bundle;
}

}  // namespace

Pipeline::Pipeline(fetch::Cache& cache, const std::string& ns, Output& output, History history)
    : cache_(cache), ns_(ns), output_(output), history_(std::move(history)), gate_(cache) {}

void Pipeline::SetRecipe(api::Recipe recipe, Output::Kind kind, bool once) {
  if (recipe_.spec) history_.of_this_spec = history_.selected_here = false;
  recipe_ = std::move(recipe);
  const Result<> valid = recipe_.render ? Result<>() : render::Validate(*recipe_.spec);
  invalid_ = valid ? nullptr : std::make_unique<const Error>(valid.error());
  gathering_.reset();
  kind_ = kind;
  once_ = once;
  frozen_ = falls_back_ = false;
  taken_.reset();
  DropVerdict();
}

void Pipeline::SetTemplates(std::shared_ptr<const api::TemplateTexts> texts) {
  if (recipe_.templates) history_.of_this_spec = false;
  recipe_.templates = std::move(texts);
  falls_back_ = false;
  taken_.reset();
  DropVerdict();
}

void Pipeline::SetGenerated(std::shared_ptr<const std::vector<api::ObjectPtr>> values) {
  if (values == recipe_.generated) return;
  recipe_.generated = std::move(values);
  DropVerdict();
}

void Pipeline::SetExisting(api::NamedBytes files, bool confirm) {
  if (!files.empty()) held_ = std::make_shared<gate::Content>(gate::Content{.data = std::move(files)});
  if (confirm) first_read_ = std::make_unique<FirstRead>();
}

Progress Pipeline::Advance(const StringMap& labels, const plan::FindVault& find_vault,
                           const fetch::Record& record) {
  bool awaits_vault = false;
  Awaited<api::Plan> plan = plan::MakePlan(recipe_.spec, {ns_, labels}, [&](const api::VaultRef& ref) {
    Awaited<const plan::Vault*> vault = find_vault(ref);
    awaits_vault |= !vault;
    return vault;
  });
  if (const bool refused = plan && !*plan; refused || invalid_) {
    Halt(refused ? plan->error() : *invalid_);
    Faults faults(Faults::kForStatus);
    if (invalid_) faults.Add(*invalid_);
    if (refused) faults.Add(plan->error());
    return {.error = Gathered(faults.result().error(), awaits_vault)};
  }
  if (!plan) return {};
  if (std::optional<Progress> progress = WatchVersions(**plan)) return *progress;
  fetch::Hold hold = HoldFor(record);
  const bool same_hold = subscription_ && subscription_->hold().SameAs(hold);
  frozen_ &= same_hold || record.binding != fetch::Record::Binding::kRollback;
  if (frozen_) return {.deliverable = taken_ != nullptr};

  if (std::exchange(resubscribe_, false) || !same_hold || fresh_ || subscription_->plan() != **plan)
    Subscribe(std::move(**plan), record, std::move(hold));
  Progress progress = Deliver(record);
  progress.outlived = Outlived();
  return progress;
}

std::optional<Error> Pipeline::Gathered(std::optional<Error> error, bool partial) {
  if (!partial) {
    gathering_.reset();
    return error;
  }
  if (!gathering_) gathering_ = std::make_unique<Gathering>(cache_.loop(), [this] { output_.Wake(); });
  return gathering_->Tell(*error);
}

void Pipeline::Resume(api::Receipt receipt) {
  if (history_.versions && history_.versions->size() == receipt.objects.size())
    resumed_ = std::make_unique<Resumed>(Resumed{std::move(receipt)});
}

std::optional<Progress> Pipeline::WatchVersions(const api::Plan& plan) {
  using State = fetch::VersionWatch::State;
  if (!resumed_ || !history_.of_this_spec || rollback_ || resubscribe_) return std::nullopt;
  std::unique_ptr<fetch::VersionWatch>& watch = resumed_->watch;
  if (!watch && resumed_->receipt.HoldsFor(plan, cache_.loop().WallNow())) {
    watch = std::make_unique<fetch::VersionWatch>(cache_, plan, history_.versions,
                                                  std::exchange(resumed_->receipt, {}), ns_,
                                                  [this] { output_.Wake(); });
  }
  const State state = watch && watch->plan() == plan ? watch->Check() : State::kOver;
  if (state == State::kOver) return std::nullopt;
  return Progress{.unchanged = state == State::kCurrent};
}

fetch::Hold Pipeline::HoldFor(const fetch::Record& record) const {
  using Binding = fetch::Record::Binding;
  // Files that are never refreshed keep versions of their own, which only a rollback changes.
  const bool bound = once_ ? record.binding == Binding::kRollback ||
                                 (record.binding == Binding::kSuspension && !history_.versions)
                           : record.binding != Binding::kNone;
  if (bound) return {record.delivered, true};

  std::shared_ptr<const api::Versions> restored;
  if (rollback_) restored = {rollback_->undo, &rollback_->undo->restored};
  // Until a rollback is delivered, all other objects stay too, so that none of them can hold it up.
  const bool pending =
      rollback_ && history_.versions && api::HasAnyOf(*history_.versions, rollback_->undo->rejected);
  if (!history_.versions || !(recipe_.spec->suspend || pending))
    return {restored, false, restored != nullptr};
  return {std::make_shared<const api::Versions>(
              api::Restoring(*history_.versions, restored ? *restored : api::Versions())),
          true, restored != nullptr};
}

api::Versions Pipeline::Outlived() {
  if (!rollback_ || once_ || recipe_.spec->suspend) return {};
  if (!rollback_->lookout)
    rollback_->lookout.emplace(cache_, plan(), rollback_->undo, ns_, [this] { output_.Wake(); });
  return rollback_->lookout->Outlived(history_.versions.get());
}

void Pipeline::SetRollback(std::shared_ptr<const api::Undo> undo) {
  rollback_ = undo ? std::make_unique<Rollback>(std::move(undo)) : nullptr;
}

Progress Pipeline::Deliver(const fetch::Record& record) {
  subscription_->Follow(record);
  fetch::Snapshot snapshot =
      subscription_->Current((history_.versions ? history_.versions : record.last).get());
  if (snapshot.error && fetch::IsRefusal(*snapshot.error)) Forget();
  if (const Outcome settled = SettleGenerated(snapshot); !Succeeded(settled))
    return {.error = Gathered(settled ? std::optional(settled->error()) : std::nullopt, false)};
  snapshot.error = Gathered(std::move(snapshot.error), snapshot.partial);
  if (snapshot.objects && first_read_) ReadAgain(*snapshot.objects);
  if (!snapshot.objects || first_read_) return {.error = std::move(snapshot.error)};

  if (gate_.submitted() == nullptr || *gate_.submitted() != *snapshot.objects)
    Submit(std::move(*snapshot.objects), record);
  if (!verdict_) return {};
  if (!*verdict_) return {falls_back_, verdict_->error()};
  return {true, std::move(snapshot.error), snapshot.newer_at};
}

Outcome Pipeline::SettleGenerated(fetch::Snapshot& snapshot) {
  if (snapshot.error && !history_.versions) snapshot.error = WithWriterRole(*recipe_.spec, *snapshot.error);
  const Result<std::vector<Unsettled>> objects =
      FindUnsettled(*subscription_, snapshot, history_.versions.get());
  const Outcome settled = output_.Settle(plan(), objects.value_or(std::vector<Unsettled>()));
  return objects ? settled : Failure(objects.error());
}

void Pipeline::Halt(const std::optional<Error>& error) {
  std::ignore = output_.Settle({}, {});
  !error || fetch::IsRefusal(*error) ? Forget() : DropVerdict();
  subscription_.reset();
  resumed_.reset();
  if (rollback_) rollback_->lookout.reset();
}

void Pipeline::Subscribe(api::Plan plan, const fetch::Record& record, fetch::Hold hold) {
  // A node that follows the controller from one set of versions to the next reads only those that differ.
  const bool continues = record.versions && hold.whole && !fresh_ && subscription_ &&
                         subscription_->hold().whole && subscription_->plan() == plan;
  const bool replay = once_ && history_.versions && !history_.refresh_owed;
  fetch::ReadOptions options{.mode = std::exchange(fresh_, false) ? Mode::kFresh
                                     : replay                     ? Mode::kReplay
                                                                  : Mode::kCached,
                             .delivered = history_.versions,
                             .same_spec = history_.selected_here,
                             .routine = history_.of_this_spec && kind_ != Output::Kind::kFiles && !rollback_,
                             .tenant = ns_,
                             .record = record,
                             .delivered_spec = history_.spec,
                             .hold = std::move(hold)};
  if (continues) options.continues = subscription_->since();
  if (first_read_ && first_read_->versions && !first_read_->pause)
    options.delivered = std::exchange(first_read_, nullptr)->versions;
  // The new one joins the cache before the old one leaves, so what both want is not read again.
  subscription_ =
      std::make_unique<fetch::Subscription>(cache_, std::move(plan), options, [this] { output_.Wake(); });
  resumed_.reset();
  gathering_.reset();
  DropVerdict();
  if (rollback_) rollback_->lookout.reset();
  // An earlier failure to sign in may have been for want of the token that this pod has just brought.
  if (kind_ == Output::Kind::kFiles) RetrySignIns();
}

void Pipeline::ReadAgain(const api::Fetched& objects) {
  if (first_read_->versions) return;
  first_read_->versions = std::make_shared<api::Versions>(api::VersionsOf(plan(), objects));
  first_read_->pause = cache_.loop().After(kSecondReadDelay, [this] {
    first_read_->pause.Cancel();
    fresh_ = true;
    output_.Wake();
  });
}

void Pipeline::Submit(api::Fetched objects, const fetch::Record& record) {
  verdict_.reset();
  // For a destination with no past of its own, the last good versions are those that the controller
  // delivered.
  gate::LastDelivery past =
      history_.versions ? gate::LastDelivery{history_.versions, history_.spec, held_, history_.selected_here}
                        : gate::LastDelivery{record.delivered, recipe_.spec, held_};
  const bool alike = !recipe_.templates && !recipe_.generated && !render::DependsOnNamespace(*recipe_.spec);
  gate_.Submit(
      plan(), std::bind_front(Render, recipe_, ns_), std::move(objects), std::move(past), ns_,
      [this](gate::Verdict verdict) { OnVerdict(std::move(verdict)); },
      alike ? output_.shared_decisions() : nullptr);
}

void Pipeline::OnVerdict(gate::Verdict verdict) {
  output_.Wake();
  // Versions that have waited for a date may have been disabled since they were last read.
  if (verdict_ && !*verdict_ && verdict_->error().next != Next::kRetry && !verdict.error && !once_) {
    fresh_ = true;
    return;
  }
  verdict_ = verdict.error ? Failure(*verdict.error) : Result<>();
  // After a failure the output keeps the data that it has.
  if (!verdict.passed || (verdict.error && taken_)) return;
  gate::Passed& passed = *verdict.passed;
  falls_back_ = verdict.error.has_value();
  taken_ = passed.versions;
  undelivered_ = std::make_unique<Undelivered>(Undelivered{std::move(passed.warnings)});
  if (kind_ == Output::Kind::kSecret) {
    held_.reset();
  } else {
    undelivered_->content =
        std::make_shared<gate::Content>(gate::Content{recipe_.spec->target.type, passed.bundle.data, taken_});
  }
  output_.Take(std::move(passed));
}

// Gives null if the new content changes nothing.
std::unique_ptr<gate::Replaced> Pipeline::CompareWithHeld(const gate::Content& next) const {
  const bool same_versions = history_.versions && *history_.versions == *next.versions;
  if (!held_)
    return same_versions && history_.spec == recipe_.spec ? nullptr : std::make_unique<gate::Replaced>();
  const bool same_data = held_->data == next.data;
  if (same_data && (same_versions || !history_.versions)) return nullptr;
  return std::make_unique<gate::Replaced>(
      gate::Replaced{held_->versions, gate::KeysMissing(held_->data, next.data), !same_data});
}

std::vector<gate::Notice> Pipeline::Delivered(std::unique_ptr<gate::Replaced> replaced) {
  if (!taken_) return {};
  const std::unique_ptr<Undelivered> news = std::move(undelivered_);
  if (news && news->content) {
    replaced = CompareWithHeld(*news->content);
    held_ = news->content;
  }
  std::vector<gate::Notice> notices;
  if (news || replaced) {
    // A class has no status, so after a restart only its destination says what came before.
    const bool had_data = replaced && (replaced->versions || replaced->changed_values);
    const api::Versions* before = (history_.versions ? history_.versions
                                   : had_data        ? replaced->versions
                                                     : taken_)
                                      .get();
    notices = gate::Describe({before, *taken_, replaced ? replaced->removed_keys : std::vector<std::string>(),
                              subscription_ ? subscription_->TakeAbsences() : StringMap(),
                              history_.versions && history_.spec != recipe_.spec});
  }
  // A restart that changes nothing says nothing.
  if (news && replaced) notices.insert(notices.end(), news->warnings.begin(), news->warnings.end());
  gate_.Delivered();
  history_ = {taken_, true, true, recipe_.spec, history_.refresh_owed && falls_back_};
  if (rollback_ && subscription_ && !subscription_->hold().SameAs(HoldFor({}))) output_.Wake();
  return notices;
}

void Pipeline::Refresh() {
  fresh_ = history_.refresh_owed = true;
  history_.of_this_spec = false;
}

void Pipeline::Freeze() {
  if (!std::exchange(frozen_, true) && subscription_) subscription_->Pause();
}

std::optional<size_t> Pipeline::Retire() {
  if (!subscription_ || !Succeeded(verdict_)) return std::nullopt;
  size_t bytes = 0;
  for (const std::vector<api::ObjectPtr>& objects : *gate_.submitted()) {
    for (const api::ObjectPtr& object : objects) bytes += sizeof(*object) + object->value.size();
  }
  Freeze();
  Forget();
  held_.reset();
  return bytes;
}

void Pipeline::DropVerdict() {
  gate_.Reset();
  verdict_.reset();
}

void Pipeline::Forget() {
  DropVerdict();
  falls_back_ = false;
  taken_.reset();
  undelivered_.reset();
  if (kind_ != Output::Kind::kFiles) held_.reset();
  output_.Forget();
}

void Pipeline::RetrySignIns() const {
  if (!subscription_) return;
  for (const api::Plan::Access& access : plan().access) {
    if (const auto session = cache_.sessions().Find(*access.source)) session->Retry();
  }
}

std::optional<Error> Pipeline::Awaiting() const {
  if (gathering_) return gathering_->error();
  if (!subscription_) return std::nullopt;
  if (gate_.submitted() != nullptr && !verdict_) {
    return Error(Reason::kTargetRejected, Next::kRetry,
                 "the node agent is too busy to render the files; check its CPU");
  }
  std::set<std::string> silent;
  for (const api::Plan::Access& access : plan().access) {
    const api::Identity& who = access.source->identity;
    const auto session = cache_.sessions().Find(*access.source);
    if (session && !session->Current())
      return who.Blame(ErrorOf<causes::kSignInSilent>(who.description))
          .With("authority", who.cloud->authority);
    silent.insert(access.source->host);
  }
  const Error error(Reason::kVaultUnreachable, Next::kRetry,
                    fmt::format("vault {} has not answered; check the node's route to it, and the proxy",
                                Join(std::vector(silent.begin(), silent.end()), " or ")));
  return silent.empty() ? error : error.With("vault", *silent.begin());
}

std::optional<TimePoint> Pipeline::confirmed() const {
  if (resumed_ && resumed_->watch) return resumed_->watch->confirmed();
  return subscription_ ? std::optional(subscription_->confirmed()) : std::nullopt;
}

}  // namespace kvsync::pipeline
