#include "inputs/akv2k8s/import.h"

#include "base/json.h"
#include "base/text.h"
#include "inputs/import/context.h"
#include "inputs/kvsync/decode.h"

namespace kvsync::inputs::importer {
namespace {

// Adds a Secret's keys to a draft, with a method for each type of object. None is added if the Secret cannot
// be made.
class KeyConverter {
 public:
  // `destination` is the output's secret or configMap.
  KeyConverter(const Field& output, const Field& destination, Value object, ResourceDraft& draft)
      : output_(output),
        type_(destination["type"]),
        data_key_(destination["dataKey"]),
        object_(std::move(object)),
        draft_(draft) {}

  void FromSecret() {
    const std::optional<std::string> pipeline = TemplatePipeline(output_["transform"]);
    if (!pipeline) return;
    const std::string text = pipeline->empty() ? "" : fmt::format("{{{{ $value{} }}}}", *pipeline);
    static const StringMap kFixedKeys{{"kubernetes.io/dockerconfigjson", ".dockerconfigjson"},
                                      {"kubernetes.io/dockercfg", ".dockercfg"},
                                      {"kubernetes.io/ssh-auth", "ssh-privatekey"}};
    if (const auto fixed = kFixedKeys.find(type_.Text()); fixed != kFixedKeys.end()) {
      IgnoreDataKey();
      draft_.AddKey(type_, fixed->second, object_, text);
    } else if (type_.Text() == "kubernetes.io/basic-auth") {
      BasicAuth(*pipeline);
    } else if (type_.Text() != kTlsType) {
      AddDataKey(text);
    } else if (pipeline->empty() || *pipeline == " | trim") {
      Tls();
    } else {
      output_["transform"].Problem(
          "cannot be applied to a certificate; store the PFX in base64, and remove this");
    }
  }

  void FromCertificate() {
    if (type_.Text() == kTlsType) return Tls();
    if (type_.Text() == "Opaque") {
      type_.Note("written out, this type gives the certificate with its private key, as it did before");
      return AddDataKey(
          R"({{ if contains "-----BEGIN" $value }}{{ $value }}{{ else }}{{ b64dec $value }}{{ end }})");
    }
    object_.Add("objectType", "certificate");
    AddDataKey("");
  }

  void FromKey() {
    object_.Add("objectType", "key").Add("format", "jwk");
    AddDataKey("{{ (fromJson $value).n | b64dec }}");
  }

 private:
  void IgnoreDataKey() const { data_key_.Unused("a Secret of this type has its own keys"); }

  void AddDataKey(std::string_view text) {
    if (data_key_.Require()) draft_.AddKey(data_key_, data_key_.Text(), object_, text);
  }

  void BasicAuth(const std::string& pipeline) {
    // akv2k8s refuses a value of any other form too.
    const std::string advice = fmt::format(
        "the secret {} must be USERNAME:PASSWORD, with exactly one colon; correct it, or store the two as "
        "separate secrets and give each an entry in data",
        Abbreviate(object_["objectName"].text(), 127));
    const auto part = [&](std::string_view which) {
      return fmt::format(R"({{{{ $parts := $value{} | splitList ":" }}}})"
                         "{{{{ if ne (len $parts) 2 }}}}{{{{ fail {} }}}}{{{{ end }}}}"
                         "{{{{ {} $parts }}}}",
                         pipeline, ToJson(advice), which);
    };
    IgnoreDataKey();
    draft_.AddKey(type_, "password", object_, part("last"));
    draft_.DeriveKey("username", "password", part("first"));
  }

  void Tls() {
    IgnoreDataKey();
    type_.Note("tls.crt starts with the leaf, which differs if the vault stores another certificate first");
    for (const auto& [key, part] : {std::pair{"tls.crt", "chain"}, {"tls.key", "privateKey"}})
      draft_.AddKey(type_, key, Value(object_).Add("part", part).Add("format", "compatible"));
  }

  Field output_;
  Field type_;
  Field data_key_;
  Value object_;
  ResourceDraft& draft_;
};

// Returns whether there is anything to read.
bool ConvertVaultObject(const Field& object, const Field& output, const Field& destination,
                        ResourceDraft& draft) {
  Value named = Value::Object({{"objectName", object["name"].Copy()}});
  object["version"].CopyTo(named, "objectVersion");
  const Field content = object["contentType"];
  const Field typed = object["type"];
  const std::string_view type =
      typed.Require() ? typed.OneOf({"secret", "certificate", "key", "multi-key-value-secret"}) : "";
  if (type != "secret") output["transform"].Unused("it applied only to the object type secret");

  KeyConverter keys(output, destination, named, draft);
  if (type == "multi-key-value-secret") {
    destination["dataKey"].Unused("the value has its own keys");
    const std::string_view format =
        content.Require() ? content.OneOf({"application/x-json", "application/x-yaml"}) : "";
    if (format.empty()) return false;
    // akv2k8s also gives an empty value for a null.
    draft.spec.Add("dialect", "ExternalSecrets");
    named.Add("format", format.substr(format.find('-') + 1));
    draft.spec.Add("dataFrom", Value::Array({Value::Object({{"extract", named}})}));
    return true;
  }
  content.Unused("it applied only to the object type multi-key-value-secret");
  if (type == "secret") keys.FromSecret();
  if (type == "certificate") keys.FromCertificate();
  if (type == "key") keys.FromKey();
  return !draft.data.empty();
}

// Makes the resource for output.secret or output.configMap.
void ConvertOutput(const Field& destination, const std::string& name, Document& document, Context& context) {
  const Field spec = document.root()["spec"];
  const bool config_map = destination.value().name() == "configMap";
  ResourceDraft draft{.kind = "KeyVaultSecret", .name = name};
  draft.spec.Add("vaultRef", AddAgentVault(spec["vault"], spec["vault"]["name"], document, context));
  if (config_map) draft.target.Add("kind", "ConfigMap");
  destination["name"].CopyTo(draft.target, "name");
  const Field type = destination["type"];
  type.CopyTo(draft.target, "type");
  // A ConfigMap or an Opaque Secret keeps its other keys, and may be shared with resources that are not in
  // this input.
  draft.adopt = type && type.Text() != "Opaque";
  if (!draft.adopt) draft.target.Add("policy", "Merge");
  CopyMetadata(document.root()["metadata"], draft.target);
  if (!ConvertVaultObject(spec["vault"]["object"], spec["output"], destination, draft)) return;

  destination["name"].Note(
      fmt::format("stop akv2k8s, then delete this resource with --cascade=orphan, or the {} loses its keys",
                  config_map ? "ConfigMap" : "Secret"));
  context.output.Add(document, std::move(draft));
}

}  // namespace

std::optional<std::string> TemplatePipeline(const Field& transforms) {
  std::string pipeline;
  bool known = true;
  for (const Field& transform : transforms.Items()) {
    const std::string_view name = transform.OneOf({"trim", "base64encode", "base64decode"});
    pipeline += name == "trim" ? " | trim" : name == "base64encode" ? " | b64enc" : " | b64dec";
    known &= !name.empty();
  }
  return known ? std::optional(pipeline) : std::nullopt;
}

Value AddAgentVault(const Field& vault, const Field& origin, Document& document, Context& context) {
  const Field name = vault["name"];
  vault["azureIdentity"].Unused("akv2k8s signed in as its controller all the same");
  origin.Note(fmt::format("the KeyVault is for the public cloud, and signs in as kvsync's controller; {}",
                          kNeedsNodeIdentity));
  ResourceDraft draft{.kind = "KeyVault", .name = Lower(name.Text()), .successor = false};
  draft.spec.Add("url", origin.Traced(fmt::format("https://{}.vault.azure.net", draft.name)));
  draft.spec.Add("auth", Value::Object({{"agent", Value::Object()}}));
  return Value::Object(
      {{"name", origin.Traced(context.output.AddUnderFreeName(document, std::move(draft)))}});
}

void ConvertAzureKeyVaultSecret(Document& document, Context& context) {
  const Field output = document.root()["spec"]["output"];
  const Field secret = output["secret"];
  const Field config_map = output["configMap"];
  if (document.has_variables()) document.RefuseVariableType(secret["type"]);
  if (secret["chainOrder"]) secret["chainOrder"].OneOf({"ensureserverfirst"});

  secret["name"] ? ConvertOutput(secret, document.name(), document, context) : secret.Skip();
  config_map["name"]
      ? ConvertOutput(config_map, document.name() + (secret["name"] ? "-config" : ""), document, context)
      : config_map.Skip();
  if (!secret["name"] && !config_map["name"]) ConvertInjectedSecret(document, context);
}

}  // namespace kvsync::inputs::importer
