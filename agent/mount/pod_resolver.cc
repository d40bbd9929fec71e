#include "mount/pod_resolver.h"

#include <algorithm>

#include "api/schema.h"
#include "base/causes.h"
#include "base/text.h"
#include "inputs/kvsync/decode.h"
#include "inputs/volume/volume.h"

namespace kvsync::mount {
namespace {

using outputs::VolumeRequest;

// The format of a volume, and the name of the object that describes it. A FlexVolume has no such object.
Result<std::pair<const inputs::Format*, std::string>> DescriptionOf(const VolumeRequest& request) {
  // With no namespace, every lookup and every rule would be the cluster's.
  if (!api::IsObjectName(request.pod.ns))
    return InvalidSpec(
        "the request does not say which namespace the pod is in; the CSIDriver needs podInfoOnMount");
  if (request.format == VolumeRequest::Format::kFlex)
    return std::pair(inputs::FormatOf(inputs::kFlexVolume.kind), "");
  const auto invalid = [](std::string_view attribute, std::string_view problem) {
    const std::string field = fmt::format("volumeAttributes{}{}", attribute.empty() ? "" : ".", attribute);
    return Failure(ErrorOf<causes::kVolumeAttributeInvalid>(problem).At({.field = field}));
  };
  std::vector<std::string> known;
  std::vector<const inputs::Format*> named;
  for (const inputs::Format& format : inputs::Formats()) {
    if (!format.attribute.empty() && request.attributes.contains(known.emplace_back(format.attribute)))
      named.push_back(&format);
  }
  if (named.size() != 1) return invalid("", "set exactly one of " + Join(known, " and "));
  const inputs::Format& format = *named[0];
  for (const auto& [other, value] : request.attributes) {
    if (other == inputs::kLauncherAttribute) {
      if (value != "true" && value != "false") return invalid(other, R"(must be "true" or "false")");
    } else if (format.type.api_version == api::kApiVersion && other != format.attribute) {
      return invalid(Abbreviate(other, 64), "a volume cannot override its KeyVaultSecret; remove it");
    }
  }
  const std::string name(Trim(request.attributes.find(format.attribute)->second));
  if (api::IsObjectName(name)) return std::pair(&format, name);
  return invalid(format.attribute,
                 "must be the name of an object in the pod's own namespace, " + request.pod.ns);
}

// Nodes read neither ConfigMaps nor Secrets, and take templates from the resource's status.
Result<> CheckTemplatesAtHand(const api::Recipe& recipe) {
  const api::Template::Part* part = recipe.MissingTemplate();
  if (part == nullptr) return {};
  if (!part->object.starts_with(api::kConfigMapPrefix))
    return InvalidSpec("{}: a volume cannot take a template from a Secret; move it to a ConfigMap",
                       part->path);
  return Fail(Reason::kInvalidValue, Next::kRetry,
              "{}: the controller has not delivered this template, or the templates exceed 256 KiB; see the "
              "resource's status",
              part->path);
}

class PodResolver final : public Resolver {
 public:
  PodResolver(ClusterObjects& objects, const PodSigning& signing, VolumeRequest request, Task on_change)
      : policy_(signing.policy),
        request_(std::move(request)),
        on_change_(std::move(on_change)),
        lookup_(objects, [this] { Invalidate(); }),
        signer_(signing, request_, lookup_, [this] { Invalidate(); }) {}

  const Awaited<pipeline::Input>& Current() override {
    if (std::exchange(outdated_, false)) {
      current_ = Resolve();
      lookup_.EndPass();
    }
    return current_;
  }

  Error Awaiting() const override {
    const std::string object = lookup_.awaited();
    if (object.empty()) return ErrorOf<causes::kNmiSilent>(request_.pod.ns, request_.pod.name);
    return {Reason::kVaultRefNotFound, Next::kRetry,
            fmt::format("the API server has not answered for {}; check that the node agent can reach it",
                        object)};
  }

  bool outlasts_restart() const override { return true; }

  void Renew(const VolumeRequest& request) override {
    if (request.secret == request_.secret && request.account_tokens == request_.account_tokens) return;
    request_.secret = request.secret;
    request_.account_tokens = request.account_tokens;
    Invalidate();
  }

  void Retry() override { signer_.Retry(); }
  void Rest() override { signer_.Rest(); }

 private:
  void Invalidate() {
    outdated_ = true;
    on_change_();
  }

  Awaited<pipeline::Input> Resolve() {
    const auto description = KVSYNC_UNWRAP(DescriptionOf(request_));
    const auto& [format, name] = description;
    pipeline::Input input{.title = std::string(format->type.kind), .ns = request_.pod.ns};
    Manifest manifest = manifest_;
    if (!name.empty()) {
      const Object& found = lookup_.Find(format->type, {input.ns, name});
      if (!found.state) return std::nullopt;
      KVSYNC_TRY(*found.state);
      manifest = **found.state;
      if (manifest->IsNull()) return Fail<causes::kResourceMissing>(format->type.kind, name, input.ns);
      input.title += fmt::format(" {}/{}", input.ns, name);
      input.refresh = (*manifest)["metadata"]["annotations"]["kvsync.io/refresh"].text();
      input.record = found.record;
    }
    if (!recipe_ || manifest != manifest_) {
      manifest_ = std::move(manifest);
      recipe_ = format->files(api::Field(*manifest_), request_.attributes, policy_);
    }
    if (!*recipe_) return Failure(recipe_->error().Within(input.title));
    input.recipe = **recipe_;
    KVSYNC_TRY(Within(input.title, CheckTemplatesAtHand(input.recipe)));
    const Outcome found = FindVaults(input);
    if (!found) return std::nullopt;
    if (!*found) return Failure(found->error().Within(input.title));
    return input;
  }

  Outcome FindVaults(pipeline::Input& input) {
    // Everything is asked for before anything is waited for, so that the answers come together.
    Outcome all = Result<>();
    for (const api::VaultRef& ref : input.recipe.spec->VaultRefs()) {
      const Outcome found =
          input.recipe.vault ? AddVault(ref, *input.recipe.vault, input) : FindVault(ref, input);
      if (Succeeded(all)) all = found;
    }
    return all;
  }

  Outcome FindVault(const api::VaultRef& ref, pipeline::Input& input) {
    const Awaited<Manifest> found = ref.cluster ? lookup_.Get(kube::kClusterKeyVault, {.name = ref.name})
                                                : lookup_.Get(kube::kKeyVault, {input.ns, ref.name});
    if (!found) return std::nullopt;
    KVSYNC_TRY(*found);
    if ((**found)->IsNull()) return Result<>();
    const Result<api::VaultSpec> spec = inputs::DecodeVault(api::Field(***found));
    return spec ? AddVault(ref, *spec, input) : Failure(plan::InVault(ref, spec.error()));
  }

  Outcome AddVault(const api::VaultRef& ref, const api::VaultSpec& spec, pipeline::Input& input) {
    Awaited<api::SourcePtr> source = signer_.SourceFor(spec, ref.cluster);
    if (!source) return std::nullopt;
    input.vaults.emplace(ref, plan::Vault{std::move(*source), spec.allow});
    if (std::ranges::none_of(spec.allow,
                             [](const api::AllowRule& rule) { return rule.selector.has_value(); }))
      return Result<>();
    const Awaited<Manifest> ns = lookup_.Get(kube::kNamespace, {.name = input.ns});
    if (!ns) return std::nullopt;
    return ns->map(
        [&input](const Manifest& found) { input.labels = (*found)["metadata"]["labels"].AsMap(); });
  }

  const plan::Policy& policy_;
  VolumeRequest request_;
  const Task on_change_;
  Lookup lookup_;
  PodSigner signer_;
  Manifest manifest_ = std::make_shared<const Value>();
  Awaited<api::Recipe> recipe_;  // made from manifest_
  bool outdated_ = true;
  Awaited<pipeline::Input> current_;
};

}  // namespace

MakeResolver PodResolvers(ClusterObjects& objects, const PodSigning& signing) {
  return [&objects, &signing](const VolumeRequest& request, Task on_change) {
    return std::make_unique<PodResolver>(objects, signing, request, std::move(on_change));
  };
}

}  // namespace kvsync::mount
