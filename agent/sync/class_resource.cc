#include "sync/class_resource.h"

#include <algorithm>

#include "base/text.h"
#include "outputs/secret/marks.h"

namespace kvsync::sync {

ClassResource::ClassResource(const Shared& shared, const Value& resource)
    : shared_(shared),
      reporter_(shared.context.services, kube::kProviderClass, resource),
      reconcile_(shared.context.services.loop, [this] { Reconcile(); }),
      refresh_(shared.context.services.loop, [this] { Refresh(); }),
      report_(shared.context.services.loop, [this] { Report(); }) {}

void ClassResource::Observe(const Value& resource) {
  const Requested requested = Requested::Of(resource);
  const Value& annotations = resource["metadata"]["annotations"];
  const std::string& interval = annotations[inputs::kIntervalAnnotation].text();
  if (requested.generation != requested_.generation || interval != interval_) {
    decoded_.reset();
    if (!resource["spec"]["secretObjects"].children().empty()) {
      decoded_ = inputs::DecodeSecretObjects(api::Field(resource), shared_.policy);
    }
    edited_ = true;
    indexed_ = shared_.context.claims.targets.Add(reporter_.subject(), outputs::DeclaredTarget::Of(resource),
                                                  shared_.context.namespaces);
    const bool wants_pods = decoded_ && resource["spec"]["provider"].text() == "azure";
    if (std::exchange(wants_pods_, wants_pods) != wants_pods) shared_.on_change();
  }
  if (identity_ && requested.refresh != requested_.refresh) refresh_.Fire();
  requested_ = requested;
  interval_ = interval;
  account_ = Trim(annotations[inputs::kAccountAnnotation].text());
  Reconcile();
}

void ClassResource::OnPodsChanged(bool came) {
  reconcile_.Fire();
  // The new pod's files come from a fresh read, and its environment should not be older.
  if (came && !deliveries_.empty())
    refresh_.FireAt(std::max(next_refresh_, shared_.context.services.loop.Now()));
}

void ClassResource::OnNamespaceChange() {
  for (auto& [name, delivery] : deliveries_) delivery.Wake();
}

std::optional<ClassIdentity> ClassResource::ChooseIdentity() {
  // A write before the pods are known would drop the Secret's holders.
  const bool pods_known = shared_.mounts && shared_.mounts->synced();
  if (!decoded_ || (wants_pods_ && !pods_known)) return std::nullopt;
  if (!account_.empty()) {
    last_pod_.reset();
    return ClassIdentity{account_};
  }
  if (!wants_pods_) return std::nullopt;
  if (auto oldest = shared_.mounts->Oldest(reporter_.subject().name)) last_pod_ = std::move(oldest->second);
  if (last_pod_) return ClassIdentity{.pod = *last_pod_};
  if (*decoded_ && !std::exchange(recalled_, true)) Recall(0);
  return std::nullopt;
}

void ClassResource::Recall(size_t index) {
  if (last_pod_ || !decoded_ || !*decoded_ || index >= (*decoded_)->size()) return;
  const Result<api::Recipe>& secret = (**decoded_)[index];
  if (!secret) return Recall(index + 1);
  const outputs::Services& services = shared_.context.services;
  kube::Request request = kube::Request::Get(
      kube::PathOf(kube::kSecret, {reporter_.subject().name.ns, secret->spec->target.name}));
  request.accept = kube::kAcceptMetadata;
  recall_ = services.client.Call(request, [this, &services, index](const Result<kube::Reply>& reply) {
    if (!kube::ObjectOrNull(reply)) {
      recall_ = services.loop.After(std::chrono::seconds(10), [this, index] { Recall(index); });
      return;
    }
    const Value& metadata = reply->body["metadata"];
    if (outputs::IsOwnedBy(metadata, reporter_.subject()) && !last_pod_)
      last_pod_ = ParsePodCredential(metadata["annotations"][kPodCredentialAnnotation].text());
    last_pod_ ? Reconcile() : Recall(index + 1);
  });
}

void ClassResource::Reconcile() {
  const std::optional<ClassIdentity> identity = ChooseIdentity();
  if (std::exchange(edited_, false) || identity != identity_) StartOver(identity);
  UpdateHolders(false);
}

void ClassResource::UpdateHolders(bool settled) {
  if (deliveries_.empty() || !shared_.mounts) return release_.Cancel();
  outputs::Holders present = shared_.mounts->HoldersOf(reporter_.subject().name);
  const auto is_known = [this](const Value& holder) {
    return std::ranges::any_of(
        *holders_, [&](const Value& known) { return known["uid"].text() == holder["uid"].text(); });
  };
  const bool grew = !holders_ || !std::ranges::all_of(present, is_known);
  const bool shrank = !grew && present.size() < holders_->size();
  if (grew || (shrank && settled)) holders_ = std::make_shared<const outputs::Holders>(std::move(present));
  if (!shrank || settled) {
    release_.Cancel();
  } else if (!release_) {
    release_ = shared_.context.services.loop.After(kHoldingTime, [this] { UpdateHolders(true); });
  }
  for (auto& [name, delivery] : deliveries_) delivery.SetHolders(holders_);
}

void ClassResource::StartOver(const std::optional<ClassIdentity>& identity) {
  identity_ = identity;
  vault_.reset();
  loader_.reset();
  if (identity && decoded_ && *decoded_) {
    Deliver(**decoded_, *identity);
  } else {
    deliveries_.clear();
  }
  report_.Fire();
}

void ClassResource::SignIn(const api::VaultSpec& own_vault, const ClassIdentity& identity) {
  const plan::Policy& policy = shared_.policy;
  Result<api::VaultSpec> vault = AdmitClassVault(own_vault, identity, reporter_.subject().name.ns, policy);
  if (!vault) return OnSource(Failure(vault.error()));
  loader_.emplace(shared_.context.services, shared_.context.vaults.accounts(), std::move(*vault), policy,
                  [this](SourceResult source) { OnSource(std::move(source)); });
}

void ClassResource::OnSource(SourceResult source) {
  vault_ = plan::Vault{std::move(source)};
  for (auto& [name, delivery] : deliveries_) delivery.Wake();
}

void ClassResource::Deliver(const inputs::SecretRecipes& recipes, const ClassIdentity& identity) {
  std::map<std::string, Delivery> dropped = std::exchange(deliveries_, {});
  for (const Result<api::Recipe>& secret : recipes) {
    if (!secret) continue;
    // All of a class's recipes have the same vault.
    if (deliveries_.empty()) SignIn(*secret->vault, identity);
    auto spec = std::make_shared<api::SecretSpec>(*secret->spec);
    if (identity.account.empty()) {
      spec->target.annotations.emplace(kPodCredentialAnnotation, FormatPodCredential(identity.pod));
    }

    deliveries_.insert(dropped.extract(spec->target.name));
    Delivery& delivery =
        deliveries_
            .try_emplace(spec->target.name, shared_.context, reporter_.subject(), reporter_.subject().name.ns,
                         pipeline::History(), [this] { report_.Fire(); })
            .first->second;
    delivery.SetRecipe({spec, secret->vault, secret->render, secret->for_secret}, &vault_);
  }
}

void ClassResource::Refresh() {
  next_refresh_ = shared_.context.services.loop.Now() + kRefreshSpacing;
  // Starting over would let a stream of new pods keep a slow read from ever being delivered.
  if (std::ranges::any_of(deliveries_, [](const auto& item) { return !item.second.outcome(); })) {
    return refresh_.FireAt(next_refresh_);
  }
  for (auto& [name, delivery] : deliveries_) delivery.Refresh();
}

void ClassResource::Report() {
  if (!identity_ || !decoded_) return;
  std::vector<Error> errors;
  if (!*decoded_) {
    errors.push_back(decoded_->error());
  } else {
    for (const Result<api::Recipe>& secret : (**decoded_)) {
      if (!secret) errors.push_back(secret.error());
    }
  }
  for (const auto& [name, delivery] : deliveries_) {
    const Outcome& outcome = delivery.outcome();
    if (!outcome) return;
    if (!*outcome) errors.push_back(outcome->error().Within("secretObjects " + name));
  }
  if (errors.size() > 1)
    errors[0] = errors[0].Adding(fmt::format(" ({} Secrets fail in all)", errors.size()));
  if (!errors.empty() && identity_->account.empty() && fetch::IsRefusal(errors[0]) && shared_.mounts) {
    if (const auto oldest = shared_.mounts->Oldest(reporter_.subject().name)) {
      errors[0] = errors[0].Adding(fmt::format(
          ". The class signs in as its oldest pod, {}; if that pod's credential is out of date, delete it or "
          "annotate the class with {}",
          oldest->first, inputs::kAccountAnnotation));
    }
  }
  Status status;
  status.SetOutcome(errors.empty() ? Result<>() : Failure(errors[0]), "the Secrets match the vault");
  reporter_.Report(std::move(status));
}

void ClassResource::ReportGauges(const metrics::Report& report) const {
  if (identity_) reporter_.ReportGauges(report, OldestSuccess(deliveries_));
}

}  // namespace kvsync::sync
