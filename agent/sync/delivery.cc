#include "sync/delivery.h"

#include <algorithm>

#include "api/environment.h"
#include "base/text.h"
#include "sync/data_revision.h"

namespace kvsync::sync {

using outputs::Urgency;

Delivery::Delivery(const DeliveryContext& context, const kube::Subject& owner, std::string ns,
                   pipeline::History history, Task on_outcome, Shared* shared)
    : context_(context),
      owner_(owner),
      ns_(std::move(ns)),
      on_outcome_(std::move(on_outcome)),
      shared_(shared),
      turn_(context.services.loop, [this] { Reconcile(); }),
      pipeline_(context.cache, ns_, *this, std::move(history)) {}

void Delivery::SetRecipe(api::Recipe recipe, const std::optional<plan::Vault>* own_vault) {
  const api::SecretSpec& spec = *recipe.spec;
  const api::Target& target = spec.target;
  const bool writes = target.policy != api::Policy::kNone;
  own_vault_ = own_vault;
  if (spec.suspend && delivered_templates_) recipe.templates = delivered_templates_;
  templates_ = recipe.MissingTemplate() == nullptr
                   ? nullptr
                   : std::make_unique<TemplateLoader>(context_.services, *target.templated, ns_,
                                                      [this] { BeginWork(); });
  generators_ = spec.generated.empty() ? nullptr
                                       : std::make_unique<GeneratorRun>(context_.services, context_.writer,
                                                                        ns_, recipe.spec, [this] { Wake(); });
  unsettled_.reset();
  pipeline_.SetRecipe(recipe, writes ? Kind::kSecret : Kind::kNowhere,
                      spec.refresh_interval == Duration::zero());

  // The old ones go last, so that a credential of this namespace is not read again.
  const std::vector<Handle> earlier = std::exchange(vault_listeners_, {});
  for (const api::VaultRef& ref : spec.VaultRefs()) {
    if (own_vault == nullptr)
      vault_listeners_.push_back(context_.vaults.OnChange(ref, ns_, [this] { Wake(); }));
  }

  // The Secret is claimed before anything is read, so that no peer takes it meanwhile.
  if (!writes) {
    writer_.reset();
  } else if (!writer_ || writer_->secret().name != target.Id() || writer_->policy() != target.policy) {
    // A new ExternalSecret may adopt a Secret, but seldom finds one.
    const bool adopts = target.external
                            ? target.external->synced_at != 0 ||
                                  target.external->when_empty == api::ExternalTerms::WhenEmpty::kDelete
                            : target.adopt;
    writer_ = std::make_unique<outputs::SecretWriter>(
        context_.services, context_.claims, owner_, kube::Name{ns_, target.Id()}, target.policy,
        delivered().versions != nullptr || adopts || own_vault != nullptr, [this] { Wake(); });
  }
  if (writer_) writer_->OnSpec(target, delivered().of_this_spec);
  const pipeline::History& past = delivered();
  resuming_ = past.was_ready && past.of_this_spec && past.selected_here && api::Receipt::Suits(spec);
  if (resuming_) writer_->DesireAsFound({recipe.spec, recipe.generation, past.versions});
  BeginWork();
}

void Delivery::SetRollback(std::shared_ptr<const api::Undo> undo) {
  const api::Undo* present = pipeline_.rollback();
  if (undo && present != nullptr ? *undo == *present : undo.get() == present) return;
  pipeline_.SetRollback(std::move(undo));
  outlived_.clear();
  BeginWork();
}

void Delivery::Refresh() {
  pipeline_.Refresh();
  unsettled_.reset();
  if (writer_) writer_->Recheck(Urgency::kNew);
  BeginWork();
}

void Delivery::BeginWork() {
  last_success_ = last_success();
  outcome_.reset();
  turn_.Fire();
}

void Delivery::Reconcile() {
  const TimePoint now = context_.services.loop.Now();
  const bool was_ready = Succeeded(outcome_);
  Outcome outcome = Advance();
  if (was_ready && !outcome) last_success_ = now;
  if (EndedAlike(outcome, outcome_)) return;

  if (!work_began_) work_began_ = now;
  outcome_ = std::move(outcome);
  if (!outcome_) return;
  context_.services.metrics.ObserveSync(*outcome_ ? "success" : ReasonName(outcome_->error().reason),
                                        now - *std::exchange(work_began_, std::nullopt));
  if (was_ready || *outcome_) last_success_ = now;
  on_outcome_();
}

Outcome Delivery::Advance() {
  // A namespace that is not known is either about to be announced, or being deleted.
  const auto labels = context_.namespaces.all().find(ns_);
  if (labels == context_.namespaces.all().end()) {
    pipeline_.Halt(std::nullopt);
    return std::nullopt;
  }
  if (resuming_ && writer_->searching()) return std::nullopt;
  if (std::exchange(resuming_, false)) Resume();
  if (Outcome supplied = SupplyTemplates(); !Succeeded(supplied)) return supplied;
  if (Outcome supplied = SupplyGenerated(); !Succeeded(supplied)) return supplied;
  const pipeline::Progress progress =
      pipeline_.Advance(labels->second, [this](const api::VaultRef& ref) -> Awaited<const plan::Vault*> {
        if (own_vault_ == nullptr) return context_.vaults.Find(ref, ns_);
        return *own_vault_ ? Awaited<const plan::Vault*>(&**own_vault_) : std::nullopt;
      });
  if (progress.unchanged) {
    if (Succeeded(writer_->outcome())) Record();
    return writer_->outcome();
  }
  if (progress.outlived != outlived_ || (progress.deliverable && progress.newer_at != newer_at_))
    on_outcome_();
  outlived_ = progress.outlived;
  if (progress.deliverable) newer_at_ = progress.newer_at;
  if (!progress.deliverable && !progress.error) return std::nullopt;
  if (progress.deliverable) {
    if (writer_ && !Succeeded(writer_->outcome())) return writer_->outcome();
    Record();
  }
  return progress.error ? Failure(*progress.error) : Result<>();
}

void Delivery::Resume() {
  const outputs::Desired* found = writer_->desired();
  std::optional<api::Receipt> receipt = found == nullptr ? std::nullopt : api::Receipt::Parse(found->receipt);
  if (!receipt || receipt->objects.size() != found->versions->size()) return;
  NoteData(found->data);
  for (size_t i = 0; i < receipt->objects.size(); ++i) {
    const api::ObjectVersion& object = (*found->versions)[i];
    if (const UnixSeconds time = receipt->objects[i].expires; time != 0)
      expiries_.push_back({object.vault, object.name, time});
  }
  pipeline_.Resume(std::move(*receipt));
}

Outcome Delivery::SupplyTemplates() {
  if (!templates_) return Result<>();
  if (!templates_->texts()) return std::nullopt;
  return templates_->texts()->map([this](const TemplateLoader::Texts& texts) {
    if (texts != pipeline_.templates()) pipeline_.SetTemplates(texts);
  });
}

Outcome Delivery::SupplyGenerated() {
  if (!generators_) return Result<>();
  if (!generators_->values()) return std::nullopt;
  return generators_->values()->map(
      [this](const GeneratorRun::Values& values) { pipeline_.SetGenerated(values); });
}

Outcome Delivery::Settle(const api::Plan& plan, const std::vector<pipeline::Unsettled>& objects) {
  if (objects.empty()) {
    unsettled_.reset();
    return Result<>();
  }
  if (!unsettled_)
    unsettled_ = std::make_unique<GeneratedObjects>(context_.services, context_.generations, owner_, ns_,
                                                    pipeline_, [this] { Wake(); });
  return unsettled_->Settle(plan, objects);
}

void Delivery::NoteData(const api::NamedBytes& data) {
  taken_data_ = Fingerprint(data);
  unfit_for_env_.clear();
  for (const auto& [key, value] : data) {
    if (unfit_for_env_.empty() && !api::VariableFault(key, value).empty()) unfit_for_env_ = key;
  }
}

void Delivery::Take(gate::Passed passed) {
  NoteData(passed.bundle.data);
  expiries_.clear();
  for (const api::Bundle::Expiry& expiry : passed.bundle.expiries) {
    expiries_.push_back(
        {pipeline_.plan().access[expiry.entry].source->host, Lower(expiry.object), expiry.time});
  }
  if (!writer_) return;
  // Each decision has a list of versions of its own.
  std::shared_ptr<const outputs::Desired> desired = shared_ == nullptr ? nullptr : shared_->desired.lock();
  if (!desired || desired->versions != passed.versions) {
    // Only those who may resume have a use for a receipt.
    const bool resumes = passed.receipt && shared_ == nullptr && own_vault_ == nullptr;
    if (resumes) passed.receipt->spec = api::Receipt::SpecId(owner_.uid, pipeline_.generation());
    desired = std::make_shared<outputs::Desired>(
        outputs::Desired{pipeline_.plan().spec, std::move(passed.bundle.data), passed.versions,
                         passed.doubtful, passed.bundle.extras, resumes ? passed.receipt->ToText() : ""});
    if (shared_ != nullptr) shared_->desired = desired;
  }
  writer_->Desire(std::move(desired), delivered().of_this_spec ? Urgency::kRefresh : Urgency::kNew);
}

void Delivery::Forget() {
  if (writer_) writer_->Desire(nullptr);
}

void Delivery::Record() {
  const pipeline::History before = delivered();
  std::unique_ptr<gate::Replaced> replaced = writer_ ? writer_->TakeReplaced() : nullptr;
  if (replaced) {
    if (!changed_keys()) changed_keys() = std::make_unique<std::set<std::string>>();
    changed_keys()->insert(replaced->changed_keys.begin(), replaced->changed_keys.end());
    on_outcome_();
  }
  for (const gate::Notice& notice : pipeline_.Delivered(std::move(replaced)))
    context_.services.events.Once(owner_, notice.warning, notice.reason, notice.message);
  delivered_data_ = taken_data_;
  delivered_templates_ = pipeline_.templates();
  if (const bool absent = writer_ && writer_->absent(); std::exchange(absent_, absent) != absent)
    on_outcome_();
  if (before.versions != delivered().versions || !before.of_this_spec) on_outcome_();
  if (!before.versions || before.versions == delivered().versions) return;

  const UnixSeconds now = context_.services.loop.WallNow();
  for (const api::ObjectVersion& object : *delivered().versions) {
    const auto* last = api::FindDelivered(*before.versions, object.vault, object.type, object.name);
    const bool is_newer =
        last != nullptr && last->version != object.version && object.created >= last->created;
    if (!object.pinned && object.track != api::Track::kPrevious && object.created > 0 && is_newer &&
        pipeline_.rollback() == nullptr) {
      context_.services.metrics.ObservePropagation(
          std::chrono::seconds(std::max<int64_t>(0, now - object.created)));
    }
  }
}

std::optional<TimePoint> Delivery::last_success() const {
  return Succeeded(outcome_) && pipeline_.confirmed() ? pipeline_.confirmed() : last_success_;
}

std::optional<TimePoint> OldestSuccess(const std::map<std::string, Delivery>& deliveries) {
  std::optional<TimePoint> oldest;
  for (const auto& [key, delivery] : deliveries) {
    if (const auto success = delivery.last_success()) oldest = std::min(*success, oldest.value_or(*success));
  }
  return oldest;
}

}  // namespace kvsync::sync
