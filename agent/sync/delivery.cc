#include "sync/delivery.h"

#include <set>

#include "base/text.h"
#include "render/render.h"
#include "sync/data_revision.h"

namespace kvsync::sync {
namespace {

using fetch::IsRefusal;
using Mode = fetch::Demand::Mode;

Result<gate::Rendering> RenderSecret(const api::SecretSpec& spec, const Delivery::Recipe* recipe,
                                     const api::Fetched& objects) {
  Result<api::Bundle> bundle = recipe != nullptr ? recipe->render(objects) : render::Render(spec, objects);
  KVSYNC_TRY(bundle);
  // With Merge, the type's rules apply to the whole Secret, which only the writer sees.
  if (spec.target.policy == api::Policy::kOwn)
    KVSYNC_TRY(render::CheckSecret(spec.target.type, bundle->data));
  return gate::Rendering{std::move(*bundle)};
}

}  // namespace

Delivery::Delivery(const Pipeline& pipeline, const kube::Subject& owner, std::string ns, History history,
                   Task on_outcome)
    : pipeline_(pipeline),
      owner_(owner),
      ns_(std::move(ns)),
      on_outcome_(std::move(on_outcome)),
      turn_(pipeline.services.loop, [this] { Reconcile(); }),
      gate_(pipeline.cache),
      delivered_(std::move(history)) {}

void Delivery::SetSpec(std::shared_ptr<const api::SecretSpec> spec, std::shared_ptr<const Recipe> recipe) {
  if (spec_) delivered_.of_this_spec = delivered_.selected_here = false;
  spec_ = std::move(spec);
  recipe_ = std::move(recipe);
  const Result<> valid = recipe_ ? Result<>() : render::Validate(*spec_);
  invalid_ = valid ? nullptr : std::make_unique<const Error>(valid.error());

  std::set<api::VaultRef> refs;
  for (const api::Entry& entry : spec_->entries) {
    if (!recipe_) refs.insert(entry.vault_ref.value_or(spec_->vault_ref));
  }
  vault_listeners_.clear();
  for (const api::VaultRef& ref : refs) {
    vault_listeners_.push_back(pipeline_.vaults.OnChange(ref, ns_, [this] { turn_.Fire(); }));
  }

  // The Secret is claimed before anything is read, so that no peer takes it meanwhile.
  const api::Target& target = spec_->target;
  if (target.policy == api::Policy::kNone) {
    writer_.reset();
  } else if (!writer_ || writer_->secret().name != target.name || writer_->policy() != target.policy) {
    writer_ = std::make_unique<SecretWriter>(
        pipeline_.services, pipeline_.claims, owner_, kube::Name{ns_, target.name}, target.policy,
        delivered_.versions != nullptr || target.adopt || recipe_ != nullptr, [this] { turn_.Fire(); });
  }
  if (writer_) writer_->OnSpec(target, delivered_.of_this_spec);
  gate_.Reset();
  has_data_ = false;
  BeginWork();
}

void Delivery::Refresh() {
  refresh_ = true;
  delivered_.of_this_spec = false;
  delivered_.refresh_owed = true;
  if (writer_) writer_->Recheck(Urgency::kNew);
  BeginWork();
}

void Delivery::BeginWork() {
  last_success_ = last_success();
  outcome_.reset();
  turn_.Fire();
}

void Delivery::Reconcile() {
  const TimePoint now = pipeline_.services.loop.Now();
  const bool was_ready = Succeeded(outcome_);
  Outcome outcome = Advance();
  if (was_ready && !outcome) last_success_ = now;
  if (EndedAlike(outcome, outcome_)) return;

  if (!work_began_) work_began_ = now;
  outcome_ = std::move(outcome);
  if (!outcome_) return;
  pipeline_.services.metrics.ObserveSync(*outcome_ ? "success" : ReasonName(outcome_->error().reason),
                                         now - *std::exchange(work_began_, std::nullopt));
  if (was_ready || *outcome_) last_success_ = now;
  on_outcome_();
}

Outcome Delivery::Advance() {
  if (Outcome subscribed = Subscribe(); !Succeeded(subscribed)) return subscribed;

  fetch::Snapshot snapshot = subscription_->Current();
  if (snapshot.error && IsRefusal(*snapshot.error)) Forget();
  if (!snapshot.objects) return snapshot.error ? Outcome(Failure(*snapshot.error)) : std::nullopt;

  if (gate_.submitted() == nullptr || *gate_.submitted() != *snapshot.objects)
    Render(std::move(*snapshot.objects));
  if (!rendered_ || (!*rendered_ && !falls_back_)) return rendered_;
  if (writer_ && !Succeeded(writer_->outcome())) return writer_->outcome();
  Record();
  if (!*rendered_) return rendered_;
  return snapshot.error ? Result<>(Failure(*snapshot.error)) : Result<>();
}

Outcome Delivery::Subscribe() {
  // A namespace that is not known is either about to be announced, or being deleted.
  const auto labels = pipeline_.namespaces.all().find(ns_);
  if (labels == pipeline_.namespaces.all().end()) {
    Forget();
    subscription_.reset();
    return std::nullopt;
  }
  std::optional<Result<api::Plan>> plan =
      recipe_ ? recipe_->plan() : pipeline_.vaults.PlanFor(spec_, {ns_, labels->second});
  if (!plan && !invalid_) return std::nullopt;
  if (plan && !*plan && IsRefusal(plan->error())) Forget();
  if (invalid_ || !*plan) {
    gate_.Reset();
    subscription_.reset();
    return Failure(invalid_ ? *invalid_ : plan->error());
  }
  if (subscription_ && !refresh_ && subscription_->plan() == **plan) return Result<>();

  const bool frozen =
      spec_->refresh_interval == Duration::zero() && delivered_.versions && !delivered_.refresh_owed;
  const Mode mode = std::exchange(refresh_, false) ? Mode::kFresh : frozen ? Mode::kReplay : Mode::kCached;
  // The new one joins the cache before the old one leaves, so what both want is not read again.
  subscription_ = std::make_unique<fetch::Subscription>(pipeline_.cache, std::move(**plan),
                                                        fetch::Demand{mode,
                                                                      delivered_.versions,
                                                                      delivered_.selected_here,
                                                                      delivered_.of_this_spec,
                                                                      ns_,
                                                                      {},
                                                                      delivered_.spec},
                                                        [this] { turn_.Fire(); });
  gate_.Reset();
  return Result<>();
}

void Delivery::Render(api::Fetched objects) {
  rendered_.reset();
  gate_.Submit(
      subscription_->plan(),
      [spec = spec_, recipe = recipe_](const api::Fetched& fetched) {
        return RenderSecret(*spec, recipe.get(), fetched);
      },
      std::move(objects), {delivered_.versions, delivered_.spec, held_, delivered_.selected_here}, ns_,
      [this](gate::Verdict verdict) { OnVerdict(std::move(verdict)); });
}

void Delivery::OnVerdict(gate::Verdict verdict) {
  turn_.Fire();
  rendered_ = verdict.error ? Failure(*verdict.error) : Result<>();
  if (!verdict.error) falls_back_ = false;
  // After a failure the writer keeps the last good data, if it has any.
  if (!verdict.passed || (verdict.error && has_data_)) return;
  has_data_ = true;
  falls_back_ = verdict.error.has_value();

  gate::Passed& passed = *verdict.passed;
  api::Bundle& bundle = passed.rendering.bundle;
  input_versions_ = passed.versions;
  rendered_data_ = Fingerprint(bundle.data);
  expiries_.clear();
  for (const api::Bundle::Expiry& expiry : bundle.expiries) {
    expiries_.push_back(
        {subscription_->plan().access[expiry.entry].source->host, Lower(expiry.object), expiry.time});
  }
  news_ = std::make_unique<News>(News{std::move(passed.warnings)});
  if (writer_) {
    held_.reset();
    writer_->Desire(
        std::make_shared<Desired>(Desired{spec_, std::move(bundle.data), input_versions_, passed.doubtful}),
        delivered_.of_this_spec ? Urgency::kRefresh : Urgency::kNew);
  } else {
    if (held_) news_->removed_keys = gate::KeysMissing(held_->data, bundle.data);
    held_ = std::make_shared<gate::Content>(
        gate::Content{spec_->target.type, std::move(bundle.data), input_versions_});
  }
}

void Delivery::Record() {
  if (delivered_.versions && delivered_.versions != input_versions_) {
    const UnixSeconds now = pipeline_.services.loop.WallNow();
    for (const api::ObjectVersion& object : *input_versions_) {
      const auto* before = api::FindLatest(*delivered_.versions, object.vault, object.type, object.name);
      if (!object.pinned && object.created > 0 && before != nullptr && before->version != object.version) {
        pipeline_.services.metrics.ObservePropagation(
            std::chrono::seconds(std::max<int64_t>(0, now - object.created)));
      }
    }
  }
  Announce();
  gate_.Delivered();
  if (delivered_.versions != input_versions_ || !delivered_.of_this_spec) on_outcome_();
  delivered_ = {input_versions_, true, true, spec_, delivered_.refresh_owed && falls_back_};
  delivered_data_ = rendered_data_;
}

void Delivery::Announce() {
  const std::unique_ptr<Replaced> replaced = writer_ ? writer_->TakeReplaced() : nullptr;
  const std::unique_ptr<News> news = std::move(news_);
  if (!replaced && !news) return;
  // A class has no status, so after a restart only its Secret says what came before.
  const api::Versions* before = delivered_.versions                              ? delivered_.versions.get()
                                : !replaced                                      ? input_versions_.get()
                                : replaced->versions || replaced->changed_values ? replaced->versions.get()
                                                                                 : input_versions_.get();
  const bool spec_changed = delivered_.versions && delivered_.spec != spec_;
  std::vector<gate::Notice> notices =
      gate::Describe({before, *input_versions_, replaced ? replaced->removed_keys : news->removed_keys,
                      subscription_->TakeAbsences(), spec_changed});
  // A restart that changes nothing says nothing.
  const bool changed =
      writer_ ? replaced != nullptr : !delivered_.versions || spec_changed || !notices.empty();
  if (news && changed) notices.insert(notices.end(), news->warnings.begin(), news->warnings.end());
  for (const gate::Notice& notice : notices)
    pipeline_.services.events.Once(owner_, notice.warning, notice.reason, notice.message);
}

void Delivery::Forget() {
  gate_.Reset();
  has_data_ = false;
  held_.reset();
  if (writer_) writer_->Desire(nullptr);
}

std::optional<TimePoint> Delivery::last_success() const {
  return Succeeded(outcome_) && subscription_ ? subscription_->confirmed() : last_success_;
}

std::optional<TimePoint> OldestSuccess(const std::map<std::string, Delivery>& deliveries) {
  std::optional<TimePoint> oldest;
  for (const auto& [key, delivery] : deliveries) {
    if (const auto success = delivery.last_success()) oldest = std::min(*success, oldest.value_or(*success));
  }
  return oldest;
}

}  // namespace kvsync::sync
