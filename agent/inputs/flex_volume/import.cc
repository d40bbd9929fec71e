#include "inputs/volume/import.h"
#include "base/json.h"
#include "inputs/flex_volume/flex_volume.h"
#include "inputs/kvsync/decode.h"
#include "inputs/volume/volume.h"

namespace kvsync::inputs::importer {
namespace {

void CheckFields(const Field& flex) {
  const Field options = flex["options"];
  for (const char* name :
       {"keyvaultname", "tenantid", "cloudname", "keyvaultobjectnames", "keyvaultobjecttypes",
        "keyvaultobjectversions", "keyvaultobjectaliases", "usepodidentity", "nmiport",
        "usevmmanagedidentity", "vmmanagedidentityclientid"}) {
    options[name].Text();
  }
  for (const char* name : {"keyvaultobjectname", "keyvaultobjecttype", "keyvaultobjectversion"}) {
    if (const Field singular = options[name]; options["keyvaultobjectnames"]) {
      singular.Unused("keyvaultobjectnames comes first");
    }
  }
  for (const char* name : {"resourcegroup", "subscriptionid"})
    options[name].Unused("a vault's name is enough");
  for (const char* name : {"driver", "readOnly", "fsType"}) flex[name].Skip();
  flex["secretRef"]["name"].Text();
  options.NoteUnread();
  flex.ReportUnread();
}

// Returns the name of the KeyVaultSecret, or nothing.
std::string AddResources(Document& document, const Field& flex, const std::string& name, Context& context) {
  CheckFields(flex);
  const Field options = flex["options"];
  const Result<api::Recipe> served =
      FromFlexOptions(api::Field(flex.value()), options.value().AsMap(), BuiltInPolicy());
  if (!served) {
    flex.Problem(served.error());
    return "";
  }
  ResourceDraft draft{.kind = "KeyVaultSecret", .name = name, .successor = false};
  for (const api::Entry& entry : served->spec->entries) {
    if (!CheckFileName(options["keyvaultobjectaliases"], entry.key)) continue;
    // The file of a key is its modulus, in base64url.
    draft.AddKey(options, entry.key, EncodeEntry(entry),
                 entry.format == api::Format::kJwk ? "{{ (fromJson $value).n }}" : "");
  }
  if (draft.data.empty()) return "";

  const PodCredential pod{.credential_secret = flex["secretRef"]["name"].Text()};
  const std::string vault = AddVolumeVault(document, options, name, *served->vault, pod, context);
  // The old driver wrote the files once.
  draft.spec.Add("vaultRef", Value::Object({{"name", vault}})).Add("refreshInterval", "0s");
  draft.target.Add("policy", "None");
  return context.output.AddUnderFreeName(document, std::move(draft));
}

}  // namespace

void ConvertFlexVolume(Document& document, const Field& volume, Context& context) {
  const Field flex = volume["flexVolume"];
  const std::string wanted = fmt::format("{}-{}", document.name(), volume["name"].Text());
  std::string& name = context.flex_resources[document.ns() + ToJson(flex.value())];
  if (name.empty()) name = AddResources(document, flex, wanted, context);
  if (name.empty()) return;
  const std::string& secret = flex["secretRef"]["name"].Text();
  flex.Note(fmt::format(
      "replace this with csi: {{driver: {}, readOnly: true, volumeAttributes: {{keyVaultSecret: {}}}{}}}",
      kOwnDriver, name, secret.empty() ? "" : fmt::format(", nodePublishSecretRef: {{name: {}}}", secret)));
}

}  // namespace kvsync::inputs::importer
