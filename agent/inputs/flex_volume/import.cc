#include "inputs/volume/import.h"
#include "base/json.h"
#include "inputs/flex_volume/options.h"

namespace kvsync::inputs::importing {
namespace {

void CheckFields(const Node& flex) {
  const Node options = flex["options"];
  for (const char* name :
       {"keyvaultname", "tenantid", "cloudname", "keyvaultobjectnames", "keyvaultobjecttypes",
        "keyvaultobjectversions", "keyvaultobjectaliases", "usepodidentity", "nmiport",
        "usevmmanagedidentity", "vmmanagedidentityclientid"}) {
    options[name].Text();
  }
  for (const char* name : {"keyvaultobjectname", "keyvaultobjecttype", "keyvaultobjectversion"}) {
    if (const Node singular = options[name]; options["keyvaultobjectnames"]) {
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

}  // namespace

std::string ConvertFlexVolume(Document& document, const Node& flex, const std::string& name,
                              Context& context) {
  const auto [known, fresh] = context.flex_resources.try_emplace(document.ns() + ToJson(flex.value()));
  if (!fresh && !known->second.empty()) return known->second;

  CheckFields(flex);
  const Node options = flex["options"];
  const Result<FlexOptions> decoded = DecodeFlexOptions(options.value().AsMap(), BuiltInPolicy());
  if (!decoded) {
    flex.Problem(decoded.error());
    return "";
  }
  KeyList key_list;
  for (const Item& item : decoded->items) {
    if (!CheckFileName(options["keyvaultobjectaliases"], item.path)) continue;
    Value object = ObjectFields(item.entry);
    const bool key = item.entry.object_type == api::ObjectType::kKey;
    if (item.entry.object_type != api::ObjectType::kSecret) {
      object.Add("objectType", api::TypeName(item.entry.object_type)).Add("format", key ? "jwk" : "der");
    }
    key_list.Add(options, item.path, object, key ? kModulus : "");
  }
  if (key_list.empty()) return "";

  const ClassMount mount{.credential_secret = flex["secretRef"]["name"].Text()};
  const std::string vault = AddVolumeVault(document, options, name, decoded->vault, mount, context);
  Draft draft{.kind = "KeyVaultSecret", .name = name, .successor = false};
  // The old driver wrote the files once.
  draft.spec.Add("vaultRef", Value::Object({{"name", vault}})).Add("refreshInterval", "0s");
  draft.target.Add("policy", "None");
  key_list.WriteTo(draft);
  known->second = context.output.AddUnderFreeName(document, std::move(draft));
  return known->second;
}

}  // namespace kvsync::inputs::importing
