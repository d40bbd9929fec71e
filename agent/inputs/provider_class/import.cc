#include "inputs/provider_class/provider_class.h"

#include <algorithm>

#include "base/text.h"
#include "inputs/provider_class/ignored_fields.h"
#include "inputs/provider_class/secret_objects.h"
#include "inputs/volume/import.h"

namespace kvsync::inputs::importing {
namespace {

constexpr std::string_view kTls = "kubernetes.io/tls";
constexpr std::string_view kAccountAnnotation = "kvsync.io/service-account";

void NoteIgnoredObjectFields(const Node& parameters) {
  for (const IgnoredField& field : FindIgnoredFields(parameters.value())) {
    if (!field.within.empty())
      parameters["objects"].Note(fmt::format("{} is left out: {}", field.within, field.message));
  }
}

void CheckParameters(const Node& parameters) {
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

class ClassConverter {
 public:
  ClassConverter(Document& document, Context& context, ProviderClass decoded)
      : document_(document),
        context_(context),
        decoded_(std::move(decoded)),
        spec_(document.root()["spec"]),
        objects_(spec_["parameters"]["objects"]) {
    for (const Item& item : decoded_.items) files_[item.path] = &item;
  }

  void Convert(const SecretRecipes& verdicts) {
    vault_ =
        AddVolumeVault(document_, spec_["parameters"], document_.name(), decoded_.vault, Mount(), context_);
    const std::vector<Node> secrets = spec_["secretObjects"].Items();
    AddFiles();
    for (size_t i = 0; i < secrets.size(); ++i) {
      if (const Result<api::Recipe>& verdict = verdicts[i]) {
        AddSecret(secrets[i], verdict->spec->target);
      } else {
        document_.root().Problem(verdict.error());
        secrets[i].Skip();
      }
    }
  }

 private:
  // The one account and Secret that a KeyVault can have.
  ClassMount Mount() const {
    ClassMount chosen{.service_account =
                          document_.manifest()["metadata"]["annotations"][kAccountAnnotation].text()};
    const bool federated = decoded_.vault.auth.service_account.has_value();
    if (!federated && !decoded_.vault.auth.secret_ref) return chosen;
    const auto field = federated ? &ClassMount::service_account : &ClassMount::credential_secret;
    for (const ClassMount& mount : context_.class_mounts[&document_]) {
      if ((mount.*field).empty()) continue;
      if ((chosen.*field).empty()) chosen.*field = mount.*field;
      if (chosen.*field == mount.*field) continue;
      spec_["parameters"].Problem(
          fmt::format("the KeyVault signs in with {}, but some pods have {}; give those a KeyVault and a "
                      "KeyVaultSecret of their own",
                      chosen.*field, mount.*field));
    }
    return chosen;
  }

  // The item that an entry of a Secret's data names. Null for a file of a history.
  const Item* FileOf(const Node& key) const {
    const auto file = files_.find(DecodePath({"", key["objectName"].Text()}).value_or(""));
    return file == files_.end() ? nullptr : file->second;
  }

  void AddKey(KeyList& key_list, const std::string& key, const Item& item, bool with_mode) const {
    Value object = ObjectFields(item.entry);
    if (item.entry.object_type != api::ObjectType::kSecret) {
      object.Add("objectType", api::TypeName(item.entry.object_type));
    } else if (item.conversion.decode != api::Decode::kNone) {
      object.Add("decode", item.conversion.decode == api::Decode::kHex ? "hex" : "base64");
      if (item.conversion.pfx) object.Add("format", "compatible");
    } else if (!item.conversion.pfx) {
      // A class opens the PFX of a certificate, and only the vault knows which secrets those are.
      object.Add("format", "compatible");
    }
    if (with_mode && item.mode != api::kDefaultFileMode) {
      object.Add("mode", item.mode);
    }
    key_list.Add(objects_, key, object);
  }

  Draft NewDraft(std::string name) const {
    Draft draft{.kind = "KeyVaultSecret", .name = std::move(name)};
    draft.spec.Add("vaultRef", Value::Object({{"name", vault_}}));
    document_.root()["metadata"]["annotations"][kIntervalAnnotation].CopyTo(draft.spec, "refreshInterval");
    return draft;
  }

  void AddFiles() {
    KeyList key_list;
    for (const auto& [path, item] : files_) {
      if (item->entry.history != 0) {
        objects_.Problem(
            InvalidSpec("array[{}].objectVersionHistory: a KeyVaultSecret reads one version of an "
                        "object; mount the class as it is",
                        item->entry.index)
                .value());
      } else if (CheckFileName(objects_, path)) {
        AddKey(key_list, path, *item, true);
      }
    }
    if (key_list.empty()) return;
    Draft draft = NewDraft(document_.name());
    draft.target.Add("policy", "None");
    key_list.WriteTo(draft);
    spec_.Note(fmt::format("give the pods' volumes driver: {} and volumeAttributes: {{keyVaultSecret: {}}}",
                           kOwnDriver, context_.output.AddUnderFreeName(document_, std::move(draft))));
  }

  static void AddTls(KeyList& key_list, const Node& data, const Item& certificate, const Item& key) {
    if (key.entry.object_type != api::ObjectType::kSecret ||
        certificate.entry.object_type == api::ObjectType::kKey) {
      return data.Problem("tls.key needs objectType secret, and tls.crt secret or cert");
    }
    const auto part_of = [](const Item& item, const char* part) {
      Value object = ObjectFields(item.entry);
      if (item.entry.object_type == api::ObjectType::kCertificate) {
        object.Add("objectType", "certificate");
        return object;
      }
      // Base64 needs no `decode`, since every reader of certificates takes it.
      if (item.conversion.decode == api::Decode::kHex) object.Add("decode", "hex");
      object.Add("part", part).Add("format", "compatible");
      return object;
    };
    key_list.Add(data, "tls.crt", part_of(certificate, "chain"));
    key_list.Add(data, "tls.key", part_of(key, "privateKey"));
  }

  void AddSecret(const Node& secret, const api::Target& target) {
    std::map<std::string, const Item*> keys;
    for (const Node& key : secret["data"].Items()) {
      const std::string name(Trim(key["key"].Text()));
      if (const Item* item = FileOf(key)) {
        keys[name] = item;
      } else {
        key.Problem("is a file of a version history, which a KeyVaultSecret cannot read");
      }
    }
    KeyList key_list;
    if (target.type != kTls) {
      for (const auto& [key, item] : keys) AddKey(key_list, key, *item, false);
    } else if (keys.size() == 2) {
      AddTls(key_list, secret["data"], *keys.at("tls.crt"), *keys.at("tls.key"));
    }
    Draft draft = NewDraft(target.name == document_.name() ? target.name + "-secret" : target.name);
    draft.adopt = true;
    draft.target.Add("name", secret["secretName"].Traced(target.name))
        .Add("type", secret["type"].Traced(target.type));
    CopyMetadata(secret, draft.target);
    if (key_list.empty()) return;
    key_list.WriteTo(draft);
    context_.output.AddUnderFreeName(document_, std::move(draft));
  }

  Document& document_;
  Context& context_;
  ProviderClass decoded_;
  Node spec_;
  Node objects_;
  std::map<std::string, const Item*> files_;  // of two with one path, the later
  std::string vault_;
};

}  // namespace

void ConvertProviderClass(Document& document, Context& context) {
  const Node root = document.root();
  const api::Field field(document.manifest(), api::Field::Lines::kShown);
  const Result<SecretRecipes> secrets = DecodeSecretObjects(field, BuiltInPolicy());
  if (root["spec"]["provider"].Text() == "azure") CheckParameters(root["spec"]["parameters"]);
  if (!secrets) {
    root.Problem(secrets.error());
    return root.Skip();
  }
  NoteIgnoredObjectFields(root["spec"]["parameters"]);
  // DecodeSecretObjects has read the class in the same way, so this cannot fail.
  ClassConverter(document, context, DecodeProviderClass(field, {}, BuiltInPolicy()).value())
      .Convert(*secrets);
}

}  // namespace kvsync::inputs::importing
