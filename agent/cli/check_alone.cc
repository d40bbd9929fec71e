#include "cli/check_alone.h"

#include <algorithm>

#include "api/manifests.h"
#include "api/metadata.h"
#include "base/text.h"
#include "cli/manifest_files.h"
#include "identity/resolve.h"
#include "inputs/kvsync/decode.h"
#include "inputs/provider_class/ignored_fields.h"
#include "inputs/provider_class/secret_objects.h"
#include "plan/admit_queue.h"
#include "plan/check_address.h"
#include "render/check_keys.h"

namespace kvsync::cli {
namespace {

using Filled = api::Variables::Filled;
using Warnings = std::vector<std::string>;

Result<> CheckVaultAddresses(const Filled& resource, const api::Field& spec, const api::VaultSpec& vault,
                             const KnownSettings& settings) {
  if (resource.Touches("spec.url")) return {};
  const auto cloud = plan::CloudOf(vault.host, settings.policy);
  if (!cloud) {
    return spec["url"].Invalid(cloud.error().message() +
                               (settings.given ? "" : ", and pass those settings with --config"));
  }
  if (const Result<> possible = plan::CheckAddress(vault); !possible)
    return spec["url"].Invalid(possible.error().message());
  if (!vault.queue || resource.Touches("queueUrl")) return {};
  if (const Result<> admitted = plan::AdmitQueue(*vault.queue, **cloud); !admitted)
    return spec["events"]["queueUrl"].Invalid(admitted.error().message());
  return {};
}

Result<> CheckVaultAlone(const Filled& resource, const api::Field& root, const KnownSettings& settings) {
  const Result<api::VaultSpec> vault = inputs::DecodeVault(root);
  KVSYNC_TRY(vault);
  KVSYNC_TRY(CheckVaultAddresses(resource, root["spec"], *vault, settings));
  const std::string& ns = root["metadata"]["namespace"].text();
  if (!settings.given || root["kind"].text() != "KeyVault" || ns.empty() || !resource.uses.empty()) return {};
  if (const Result<api::VaultSpec> admitted = identity::Admit(*vault, ns, settings.policy); !admitted)
    return root["spec"]["auth"].Invalid(admitted.error().message());
  return {};
}

Result<> CheckSecretAlone(const Filled& resource, const api::Field& root, Warnings& warnings) {
  KVSYNC_TRY(CheckResource(resource.manifest));
  const inputs::SecretResource decoded = inputs::DecodeSecret(root).value();
  if (decoded.spec->target.policy != api::Policy::kNone)
    KVSYNC_TRY(api::CheckLabelsAndAnnotations(SecretSpecOf(root)["target"]));
  if (resource.Touches(".key") || resource.Touches(".template")) return {};
  const Result<Warnings> doubts = render::CheckKeys(*decoded.spec);
  if (!doubts) return WithLine(resource.manifest, doubts.error().message());
  for (const std::string& doubt : *doubts)
    warnings.push_back(WithLine(resource.manifest, doubt).value().message());
  return {};
}

Result<> CheckClassAlone(const Filled& resource, const api::Field& root, const KnownSettings& settings,
                         Warnings& warnings) {
  KVSYNC_TRY(CheckProviderClass(resource.manifest, settings.policy));
  const api::Field parameters = root["spec"]["parameters"];
  for (const api::Field& parameter : parameters.Children()) {
    if (parameter && !parameter.value().IsString())
      return parameter.Invalid("must be of type string; quote it");
  }
  const api::VaultSpec vault = *inputs::FromProviderClass(root, {}, settings.policy).value().vault;
  if (const Result<> possible = plan::CheckAddress(vault); !possible)
    return parameters["keyvaultName"].Invalid(possible.error().message());

  for (const api::Field& object : root["spec"]["secretObjects"].Children()) {
    KVSYNC_TRY(api::CheckLabelsAndAnnotations(object));
    if (resource.Touches(".key")) continue;
    std::set<std::string> keys;
    for (const api::Field& item : object["data"].Children()) keys.emplace(Trim(item["key"].text()));
    const Result<> suits = render::CheckKeysSuitType(Trim(object["type"].text()), keys);
    if (!suits) return object["type"].Invalid(suits.error().message());
  }
  for (const auto& [parameter, within, message] : inputs::FindIgnoredFields(parameters.value())) {
    warnings.push_back(parameters[parameter]
                           .Invalid(within.empty() ? message : fmt::format("{}: {}", within, message))
                           .value()
                           .message());
  }
  return {};
}

}  // namespace

bool HasOpenChoice(const Filled& resource) {
  return std::ranges::any_of(resource.uses, &api::Variables::Use::choice);
}

Result<Warnings> CheckAlone(const Filled& resource, const KnownSettings& settings) {
  Warnings warnings;
  for (const api::Variables::Use& use : resource.uses) {
    warnings.push_back(fmt::format("line {}: {}: holds a variable, so validate cannot judge this field{}",
                                   use.line, use.path, use.choice ? ", nor what depends on it" : ""));
  }
  const api::Field root(resource.manifest, api::Field::Lines::kShown);
  const bool ours = api::IsOurs(resource.manifest);
  if (HasOpenChoice(resource)) {
    if (ours) KVSYNC_TRY(api::CheckDefinition(root));
  } else if (!ours) {
    KVSYNC_TRY(CheckClassAlone(resource, root, settings, warnings));
  } else if (root["kind"].text().ends_with("Secret")) {
    KVSYNC_TRY(CheckSecretAlone(resource, root, warnings));
  } else {
    KVSYNC_TRY(CheckVaultAlone(resource, root, settings));
  }
  KVSYNC_TRY(api::CheckObjectMetadata(root["metadata"]));
  return warnings;
}

}  // namespace kvsync::cli
