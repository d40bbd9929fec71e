#include "cli/checks.h"

#include <algorithm>

#include "api/manifests.h"
#include "api/metadata.h"
#include "api/schema.h"
#include "base/causes.h"
#include "base/faults.h"
#include "base/text.h"
#include "cli/manifest_files.h"
#include "gate/checks.h"
#include "identity/credential.h"
#include "inputs/external_secrets/served.h"
#include "inputs/kvsync/decode.h"
#include "inputs/provider_class/ignored_fields.h"
#include "inputs/provider_class/provider_class.h"
#include "kube/kinds.h"
#include "render/check_keys.h"

namespace kvsync::cli {
namespace {

using Filled = api::Variables::Filled;
using Warnings = std::vector<Error>;

std::string_view ConfigHint(const KnownSettings& settings) {
  return settings.given ? "" : ", and pass those settings with --config";
}

// Finds a URL that no vault can have, which the controller would report as unreachable. Only the names in
// Azure's own clouds have rules.
Result<> CheckAddress(const api::VaultSpec& vault) {
  if (Value(vault.port).AsInt().value_or(0) > UINT16_MAX)
    return InvalidSpec("the port must be at most 65535");
  const std::string name = vault.host.substr(0, vault.host.find('.'));
  const bool legal =
      name.size() >= 3 && name.size() <= 24 && api::MatchesPattern(name, "^[a-z][a-z0-9]*(-[a-z0-9]+)*$");
  if (legal || !plan::CloudOf(vault.host, {.clouds = plan::Share(plan::BuiltInClouds())})) return {};
  return InvalidSpec(
      "no vault can be called {}, as a name has 3 to 24 letters and digits, with single hyphens between "
      "them, and starts with a letter",
      name);
}

Result<> CheckVaultAddresses(const Filled& resource, const api::Field& spec, const api::VaultSpec& vault,
                             const KnownSettings& settings) {
  if (vault.host.empty() || resource.Touches("spec.url") || resource.Touches(".vaultUrl")) return {};
  const api::Field url = spec["provider"] ? spec["provider"]["azurekv"]["vaultUrl"] : spec["url"];
  const auto cloud = url.Blame(plan::CloudOf(vault.host, settings.policy));
  if (!cloud) return Failure(cloud.error().Adding(ConfigHint(settings)));
  Faults faults;
  faults.Check(url.Blame(CheckAddress(vault)));
  if (vault.queue && !resource.Touches("queueUrl"))
    faults.Check(spec["events"]["queueUrl"].Blame(plan::AdmitQueue(*vault.queue, **cloud)));
  return faults.result();
}

// Whether the namespace may sign in that way. It passes unless the settings and the whole resource are known.
Result<> CheckAdmitted(const Filled& resource, const api::Auth& auth, const KnownSettings& settings) {
  const std::string& ns = resource.manifest["metadata"]["namespace"].text();
  if (settings.given && !ns.empty() && resource.uses.empty())
    KVSYNC_TRY(auth.credential->Admit(auth, ns, settings.policy));
  return {};
}

Result<> CheckVaultAlone(const Filled& resource, const api::Field& root, const KnownSettings& settings) {
  auto [vault, faults] = inputs::DraftVault(root);
  faults.Check(CheckVaultAddresses(resource, root["spec"], vault, settings));
  const api::Auth& auth = vault.auth;
  if (auth.credential == nullptr) return faults.result();
  const api::Field credential = root["spec"][root["spec"]["auth"] ? "auth" : "provider"];
  if (auth.secret_ref && auth.tenant_id.empty() && !auth.tenant_id_ref &&
      settings.policy.default_tenant_id.empty()) {
    const Error missing = ErrorOf<causes::kTenantMissing>(auth.credential->name());
    faults.Add(missing.Adding(ConfigHint(settings)).At(credential.place()));
  }
  if (!root["kind"].text().starts_with("Cluster"))
    faults.Check(credential.Blame(CheckAdmitted(resource, auth, settings)));
  return faults.result();
}

Result<Warnings> CheckSecretAlone(const Filled& resource, const api::Field& root) {
  auto [decoded, faults] = inputs::DraftSecret(root);
  if (!decoded.spec) return faults.Or(Warnings());
  const api::SecretSpec& spec = *decoded.spec;
  if (spec.target.policy != api::Policy::kNone)
    faults.CheckOtherFields(api::CheckLabelsAndAnnotations(SecretSpecOf(root)["target"]));
  if (resource.Touches(".key") || resource.Touches(".template")) return faults.Or(Warnings());
  if (!resource.Touches(".rotation")) faults.Check(gate::RunChecksOffline(spec));
  const Result<Warnings> warnings = render::CheckKeys(spec);
  faults.Check(warnings);
  return faults.Or(warnings.value_or(Warnings()));
}

// Whether the keys of an item of secretObjects suit its type.
Result<> CheckKeysOfObject(const api::Field& object) {
  std::set<std::string> keys;
  for (const api::Field& item : object["data"].Children()) keys.emplace(Trim(item["key"].text()));
  return object["type"].Blame(render::CheckKeysSuitType(Trim(object["type"].text()), keys));
}

Result<Warnings> CheckClassAlone(const Filled& resource, const api::Field& root,
                                 const KnownSettings& settings) {
  Faults faults;
  if (const api::Field name = root["metadata"]["name"]; !api::IsObjectName(name.text()))
    faults.Add(name.Invalid(api::kObjectNameRule));
  const api::Field parameters = root["spec"]["parameters"];
  const Result<inputs::SecretRecipes> secrets = inputs::DecodeSecretObjects(root, settings.policy);
  if (faults.Check(secrets)) {
    const api::VaultSpec vault = *inputs::FromProviderClass(root, {}, settings.policy)->vault;
    faults.Check(parameters["keyvaultName"].Blame(CheckAddress(vault)));
    faults.Check(parameters.Blame(CheckAdmitted(resource, vault.auth, settings)));
    const std::vector<api::Field> objects = root["spec"]["secretObjects"].Children();
    for (size_t i = 0; i < objects.size(); ++i) {
      if (faults.Check((*secrets)[i]) && !resource.Touches(".key"))
        faults.Check(CheckKeysOfObject(objects[i]));
      faults.CheckOtherFields(api::CheckLabelsAndAnnotations(objects[i]));
    }
  }
  for (const api::Field& parameter : parameters.Children())
    faults.CheckOtherFields(api::CheckIsText(parameter));
  KVSYNC_TRY(faults.result());

  Warnings warnings;
  for (const auto& [parameter, within, message] : inputs::FindIgnoredFields(parameters.value())) {
    const std::string problem = within.empty() ? message : fmt::format("{}: {}", within, message);
    warnings.push_back(parameters[parameter].Invalid(problem).value());
  }
  return warnings;
}

Result<Warnings> CheckSpec(const Filled& resource, const api::Field& root, const KnownSettings& settings) {
  const bool open = HasOpenChoice(resource);
  if (inputs::IsGenerator(resource.manifest) && resource.uses.empty())
    return inputs::DecodeGenerator(root).map([](const auto&) { return Warnings(); });
  if (inputs::IsExternal(resource.manifest) || inputs::IsGenerator(resource.manifest)) {
    // Its fields have no schema here, by which a variable could be given a value that fits.
    if (!resource.uses.empty()) return {};
  } else if (!api::IsOurs(resource.manifest))
    return open ? Warnings() : CheckClassAlone(resource, root, settings);
  if (!open && kube::IsPush(root["kind"].text()))
    return inputs::DecodePush(root).map([](const auto&) { return Warnings(); });
  if (!open && root["kind"].text().ends_with("Secret")) return CheckSecretAlone(resource, root);
  KVSYNC_TRY(open ? api::ReviewDefinition(root).faults.result() : CheckVaultAlone(resource, root, settings));
  return {};
}

}  // namespace

bool HasOpenChoice(const Filled& resource) {
  if (inputs::IsExternal(resource.manifest)) return !resource.uses.empty();
  return std::ranges::any_of(resource.uses, &api::Variables::Use::choice);
}

Result<Warnings> CheckAlone(const Filled& resource, const KnownSettings& settings) {
  const api::Field root(resource.manifest, api::Field::Lines::kShown);
  const Result<Warnings> doubts = CheckSpec(resource, root, settings);
  Faults faults;
  if (!doubts) faults.Add(WithLine(root, doubts.error()));
  faults.Check(api::CheckObjectMetadata(root["metadata"]));
  KVSYNC_TRY(faults.result());
  Warnings warnings;
  for (const api::Variables::Use& use : resource.uses) {
    const Failure unknown = InvalidSpec("holds a variable, so validate cannot judge this field{}",
                                        use.choice ? ", nor what depends on it" : "");
    warnings.push_back(unknown.value().At({use.line, use.path}));
  }
  for (const Error& doubt : *doubts) warnings.push_back(WithLine(root, doubt));
  return warnings;
}

}  // namespace kvsync::cli
