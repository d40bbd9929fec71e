#include "inputs/volume/import.h"
#include "base/text.h"
#include "inputs/kvsync/decode.h"
#include "inputs/provider_class/ignored_fields.h"
#include "inputs/provider_class/provider_class.h"
#include "inputs/volume/parameters.h"
#include "inputs/volume/volume.h"

namespace kvsync::inputs::importer {
namespace {

void NoteIgnoredObjectFields(const Field& parameters) {
  for (const IgnoredField& field : FindIgnoredFields(parameters.value())) {
    if (!field.within.empty())
      parameters["objects"].Note(fmt::format("{} is left out: {}", field.within, field.message));
  }
}

void CheckParameters(const Field& parameters) {
  for (const char* name :
       {"keyvaultName", "tenantID", "tenantId", "cloudName", "usePodIdentity", "useVMManagedIdentity",
        "userAssignedIdentityID", "clientID", "useAzureTokenProxy"}) {
    parameters[name].Text();
  }
  for (const char* name : {"resourceGroup", "subscriptionId"})
    parameters[name].Unused("a vault's name is enough");
  parameters["cloudEnvFileName"].Unused("it was read only for Azure Stack");
  parameters["objects"].Skip();
  parameters.NoteUnread();
}

// The one account and Secret that a KeyVault can have, out of those of the pods that mount the class.
PodCredential ChooseCredential(Document& document, const api::Auth& auth, Context& context) {
  PodCredential chosen{document.manifest()["metadata"]["annotations"][kAccountAnnotation].text()};
  if (!auth.service_account && !auth.secret_ref) return chosen;
  const auto field =
      auth.service_account ? &PodCredential::service_account : &PodCredential::credential_secret;
  for (const PodCredential& pod : context.class_credentials[&document]) {
    if ((pod.*field).empty()) continue;
    if ((chosen.*field).empty()) chosen.*field = pod.*field;
    if (chosen.*field == pod.*field) continue;
    document.root()["spec"]["parameters"].Problem(
        fmt::format("the KeyVault signs in with {}, but some pods have {}; give those a KeyVault and a "
                    "KeyVaultSecret of their own",
                    chosen.*field, pod.*field));
  }
  return chosen;
}

using EntriesByKey = std::map<std::string, api::Entry>;

// Of two entries with one path, the later stands.
EntriesByKey ByPath(const api::SecretSpec& served) {
  EntriesByKey files;
  for (const api::Entry& entry : served.entries) files[entry.key] = entry;
  return files;
}

void AddFileKeys(const Field& objects, const api::SecretSpec& served, ResourceDraft& draft) {
  for (const auto& [path, entry] : ByPath(served)) {
    if (entry.history != 0) {
      objects.Problem(
          Parameter(fmt::format("array[{}].objectVersionHistory", entry.index))
              .Invalid("a KeyVaultSecret reads one version of an object; mount the class as it is")
              .value());
    } else if (CheckFileName(objects, path)) {
      draft.AddKey(objects, path, EncodeEntry(entry));
    }
  }
}

void AddTlsKeys(const Field& data, EntriesByKey keys, ResourceDraft& draft) {
  if (keys.at("tls.key").object_type != api::ObjectType::kSecret ||
      keys.at("tls.crt").object_type == api::ObjectType::kKey) {
    return data.Problem("tls.key needs objectType secret, and tls.crt secret or cert");
  }
  for (auto& [key, entry] : keys) {
    if (entry.object_type == api::ObjectType::kSecret) {
      entry.part = key == "tls.crt" ? api::Part::kChain : api::Part::kPrivateKey;
      entry.format = api::Format::kCompatible;
    }
    // Base64 needs no `decode`, since every reader of certificates takes it.
    if (entry.decode == api::Decode::kBase64) entry.decode = api::Decode::kNone;
    draft.AddKey(data, key, EncodeEntry(entry));
  }
}

void AddSecretKeys(const Field& objects, const Field& data, const api::SecretSpec& served,
                   ResourceDraft& draft) {
  const EntriesByKey files = ByPath(served);
  EntriesByKey keys;
  for (const Field& item : data.Items()) {
    const std::string key(Trim(item["key"].Text()));
    const auto file = files.find(DecodePath(Parameter("", item["objectName"].Text())).value_or(""));
    if (file == files.end() || file->second.history != 0) {
      item.Problem("is a file of a version history, which a KeyVaultSecret cannot read");
    } else {
      keys[key] = file->second;
      keys[key].mode.reset();
    }
  }
  if (served.target.type != kTlsType) {
    for (const auto& [key, entry] : keys) draft.AddKey(objects, key, EncodeEntry(entry));
  } else if (keys.size() == 2) {
    AddTlsKeys(data, std::move(keys), draft);
  }
}

void AddResources(Document& document, const api::Recipe& volume, const SecretRecipes& recipes,
                  Context& context) {
  const Field spec = document.root()["spec"];
  const Field objects = spec["parameters"]["objects"];
  const std::string vault = AddVolumeVault(document, spec["parameters"], document.name(), *volume.vault,
                                           ChooseCredential(document, volume.vault->auth, context), context);
  ResourceDraft common{.kind = "KeyVaultSecret", .name = document.name()};
  common.spec.Add("vaultRef", Value::Object({{"name", vault}}));
  document.root()["metadata"]["annotations"][kIntervalAnnotation].CopyTo(common.spec, "refreshInterval");

  const std::vector<Field> secrets = spec["secretObjects"].Items();
  ResourceDraft files = common;
  files.target.Add("policy", "None");
  AddFileKeys(objects, *volume.spec, files);
  if (!files.data.empty()) {
    spec.Note(fmt::format("give the pods' volumes driver: {} and volumeAttributes: {{keyVaultSecret: {}}}",
                          kOwnDriver, context.output.AddUnderFreeName(document, std::move(files))));
  }

  for (size_t i = 0; i < secrets.size(); ++i) {
    const Field& secret = secrets[i];
    if (!recipes[i]) {
      document.root().Problem(recipes[i].error());
      secret.Skip();
      continue;
    }
    const api::Target& target = recipes[i]->spec->target;
    ResourceDraft draft = common;
    AddSecretKeys(objects, secret["data"], *recipes[i]->spec, draft);
    draft.name = target.name == document.name() ? target.name + "-secret" : target.name;
    draft.adopt = true;
    draft.target.Add("name", secret["secretName"].Traced(target.name))
        .Add("type", secret["type"].Traced(target.type));
    CopyMetadata(secret, draft.target);
    if (!draft.data.empty()) context.output.AddUnderFreeName(document, std::move(draft));
  }
}

}  // namespace

void ConvertProviderClass(Document& document, Context& context) {
  const Field root = document.root();
  const api::Field manifest(document.manifest(), api::Field::Lines::kShown);
  if (root["spec"]["provider"].Text() == "azure") CheckParameters(root["spec"]["parameters"]);
  if (const Result<SecretRecipes> secrets = DecodeSecretObjects(manifest, BuiltInPolicy())) {
    NoteIgnoredObjectFields(root["spec"]["parameters"]);
    // DecodeSecretObjects has read the class in the same way, so this cannot fail.
    AddResources(document, FromProviderClass(manifest, {}, BuiltInPolicy()).value(), *secrets, context);
  } else {
    root.Problem(secrets.error());
    root.Skip();
  }
  if (!document.has_variables()) return;
  for (const Field& secret : root["spec"]["secretObjects"].Items())
    document.RefuseVariableType(secret["type"]);
}

}  // namespace kvsync::inputs::importer
