#include "mount/resolver.h"

#include <algorithm>

namespace kvsync::mount {

Resolver::Resolver(const Services& services, VolumeRequest request, Task on_change)
    : services_(services),
      request_(std::move(request)),
      on_change_(std::move(on_change)),
      lookup_(services.objects, [this] { Invalidate(); }),
      signer_(services.make_signer([this] { Invalidate(); })) {}

void Resolver::Invalidate() {
  outdated_ = true;
  on_change_();
}

void Resolver::Renew(const VolumeRequest& request) {
  if (request.secret == request_.secret && request.account_tokens == request_.account_tokens) return;
  request_.secret = request.secret;
  request_.account_tokens = request.account_tokens;
  Invalidate();
}

const Awaited<Resolved>& Resolver::Current() {
  if (std::exchange(outdated_, false)) {
    current_ = Resolve();
    lookup_.EndPass();
  }
  return current_;
}

Error Resolver::Awaiting() const {
  if (const std::string object = lookup_.awaited(); !object.empty()) {
    return {Reason::kVaultRefNotFound, Next::kRetry,
            fmt::format("the API server has not answered for {}; check that the node agent can reach it",
                        object)};
  }
  return {Reason::kIdentityNotReady, Next::kRetry,
          fmt::format("NMI has not answered for pod {}/{}; check that the pod's identity is assigned",
                      request_.pod.ns, request_.pod.name)};
}

Awaited<Resolved> Resolver::Resolve() {
  const auto recipe = FindRecipe();
  if (!recipe) return std::nullopt;
  KVSYNC_TRY(*recipe);
  Awaited<api::Plan> plan = MakePlan(***recipe);
  if (!plan) return std::nullopt;
  if (!*plan) return Failure(plan->error().Within((**recipe)->title));
  return Resolved{**recipe, std::move(**plan),
                  (**recipe)->once ? fetch::Record{.delivered = record_.delivered} : record_};
}

Awaited<std::shared_ptr<const Recipe>> Resolver::FindRecipe() {
  const Result<std::optional<Named>> named = NamedBy(request_);
  KVSYNC_TRY(named);
  Manifest manifest;
  if (*named) {
    const Object& found = lookup_.Find((*named)->type, (*named)->name);
    if (!found.state) return std::nullopt;
    KVSYNC_TRY(*found.state);
    manifest = **found.state;
    record_ = found.record;
  }
  if (!recipe_ || manifest != manifest_) {
    Result<Recipe> recipe = MakeRecipe(request_, *named, manifest ? *manifest : Value(), services_.policy);
    KVSYNC_TRY(recipe);
    recipe_ = std::make_shared<const Recipe>(std::move(*recipe));
    manifest_ = std::move(manifest);
  }
  return recipe_;
}

Awaited<api::Plan> Resolver::MakePlan(const Recipe& recipe) {
  if (recipe.vault) {
    const Awaited<SourcePtr> source =
        signer_->SourceFor(*recipe.vault, Origin::kOtherTool, request_, lookup_);
    if (!source) return std::nullopt;
    KVSYNC_TRY(*source);
    return api::Plan{recipe.spec, std::vector(recipe.spec->entries.size(), api::Plan::Access{**source})};
  }

  // Everything is asked for before anything is waited for, so that the answers come together.
  std::map<api::VaultRef, Awaited<std::optional<plan::Vault>>> vaults;
  for (const api::Entry& entry : recipe.spec->entries) {
    const api::VaultRef ref = entry.vault_ref.value_or(recipe.spec->vault_ref);
    if (!vaults.contains(ref)) vaults.emplace(ref, FindVault(ref));
  }
  const auto selects = [](const api::AllowRule& rule) { return rule.selector.has_value(); };
  StringMap labels;
  for (const auto& [ref, vault] : vaults) {
    if (!vault) return std::nullopt;
    KVSYNC_TRY(*vault);
    if (!**vault || std::none_of((**vault)->allow.begin(), (**vault)->allow.end(), selects)) continue;
    const Awaited<Manifest> ns = lookup_.Get(kube::kNamespace, {.name = request_.pod.ns});
    if (!ns) return std::nullopt;
    KVSYNC_TRY(*ns);
    labels = (***ns)["metadata"]["labels"].AsMap();
  }
  return plan::MakePlan(recipe.spec, {request_.pod.ns, labels}, [&](const api::VaultRef& ref) {
    const std::optional<plan::Vault>& vault = **vaults.at(ref);
    return vault ? &*vault : nullptr;
  });
}

Awaited<std::optional<plan::Vault>> Resolver::FindVault(const api::VaultRef& ref) {
  const Awaited<Manifest> found = ref.cluster ? lookup_.Get(kClusterKeyVault, {.name = ref.name})
                                              : lookup_.Get(kKeyVault, {request_.pod.ns, ref.name});
  if (!found) return std::nullopt;
  KVSYNC_TRY(*found);
  if ((**found)->IsNull() && !signer_->IsTenant()) {
    return Fail(Reason::kVaultRefNotFound, Next::kStop,
                "{} is not among the -f files; add it, or correct vaultRef",
                ref.cluster ? "ClusterKeyVault " + ref.name
                            : fmt::format("KeyVault {} of namespace {}", ref.name, request_.pod.ns));
  }
  if ((**found)->IsNull()) return Result<std::optional<plan::Vault>>();

  Result<api::VaultSpec> spec = api::DecodeVault(api::Field(***found, api::Field::Lines::kHidden));
  if (!spec) return Failure(spec.error().Within(fmt::format("{} {}", (***found)["kind"].text(), ref.name)));
  Awaited<SourcePtr> source = signer_->SourceFor(
      *spec, ref.cluster ? Origin::kClusterKeyVault : Origin::kKeyVault, request_, lookup_);
  if (!source) return std::nullopt;
  if (!signer_->IsTenant()) spec->allow = {{.namespaces = {request_.pod.ns}}};
  return Result<std::optional<plan::Vault>>(plan::Vault{std::move(*source), std::move(spec->allow)});
}

}  // namespace kvsync::mount
