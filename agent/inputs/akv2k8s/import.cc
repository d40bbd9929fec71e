// AzureKeyVaultSecret.

#include "base/json.h"
#include "base/text.h"
#include "inputs/import/formats.h"
#include "inputs/import/key_list.h"

namespace kvsync::inputs::importing {
namespace {

constexpr std::string_view kTlsType = "kubernetes.io/tls";

// The template functions that follow $value, such as " | trim". Nothing if one is unknown.
std::optional<std::string> Pipeline(const Node& transforms) {
  std::string pipeline;
  bool known = true;
  for (const Node& transform : transforms.Items()) {
    const std::string_view name = transform.OneOf({"trim", "base64encode", "base64decode"});
    pipeline += name == "trim" ? " | trim" : name == "base64encode" ? " | b64enc" : " | b64dec";
    known &= !name.empty();
  }
  return known ? std::optional(pipeline) : std::nullopt;
}

// Each of these leaves the key_list empty if the Secret cannot be made.
class Keys {
 public:
  Keys(const Node& output, Value object, KeyList& key_list)
      : output_(output),
        type_(output["secret"]["type"]),
        data_key_(output["secret"]["dataKey"]),
        object_(std::move(object)),
        recipe_(key_list) {}

  void FromSecret() {
    const std::optional<std::string> pipeline = Pipeline(output_["transform"]);
    if (!pipeline) return;
    const std::string text = pipeline->empty() ? "" : fmt::format("{{{{ $value{} }}}}", *pipeline);
    static const StringMap kFixedKeys{{"kubernetes.io/dockerconfigjson", ".dockerconfigjson"},
                                      {"kubernetes.io/dockercfg", ".dockercfg"},
                                      {"kubernetes.io/ssh-auth", "ssh-privatekey"}};
    if (const auto fixed = kFixedKeys.find(type_.Text()); fixed != kFixedKeys.end()) {
      IgnoreDataKey();
      recipe_.Add(type_, fixed->second, object_, text);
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
    if (!data_key_) return data_key_.Problem("is required");
    recipe_.Add(data_key_, data_key_.Text(), object_, text);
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
    recipe_.Add(type_, "password", object_, part("last"));
    recipe_.Derive("username", "password", part("first"));
  }

  void Tls() {
    IgnoreDataKey();
    type_.Note(kChainOrder);
    recipe_.AddTls(type_, object_);
  }

  Node output_;
  Node type_;
  Node data_key_;
  Value object_;
  KeyList& recipe_;
};

// Returns whether there is anything to read.
bool ConvertVaultObject(const Node& object, const Node& output, Draft& draft) {
  Value named = Value::Object({{"objectName", object["name"].Copy()}});
  object["version"].CopyTo(named, "objectVersion");
  const Node content = object["contentType"];
  const Node typed = object["type"];
  if (!typed) typed.Problem("is required");
  const std::string_view type =
      typed ? typed.OneOf({"secret", "certificate", "key", "multi-key-value-secret"}) : "";
  if (type != "secret") output["transform"].Unused("it applied only to the object type secret");

  KeyList key_list;
  Keys keys(output, named, key_list);
  if (type == "multi-key-value-secret") {
    output["secret"]["dataKey"].Unused("the value has its own keys");
    if (!content) content.Problem("is required");
    const std::string_view format =
        content ? content.OneOf({"application/x-json", "application/x-yaml"}) : "";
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
  if (!key_list.empty()) key_list.WriteTo(draft);
  return !key_list.empty();
}

std::string AddVault(const Node& vault, Document& document, Context& context) {
  const Node name = vault["name"];
  vault["azureIdentity"].Unused("akv2k8s signed in as its controller all the same");
  name.Note(fmt::format("the KeyVault is for the public cloud, and signs in as kvsync's controller; {}",
                        kNeedsNodeIdentity));
  Draft draft{.kind = "KeyVault", .name = Lower(name.Text()), .successor = false};
  draft.spec.Add("url", name.Traced(fmt::format("https://{}.vault.azure.net", draft.name)));
  draft.spec.Add("auth", Value::Object({{"agent", Value::Object()}}));
  return context.output.AddUnderFreeName(document, std::move(draft));
}

}  // namespace

void ConvertAzureKeyVaultSecret(Document& document, Context& context) {
  const Node spec = document.root()["spec"];
  const Node output = spec["output"];
  const Node secret = output["secret"];
  const Node config_map = output["configMap"];
  config_map["dataKey"].Skip();
  if (config_map["name"]) config_map.Problem("kvsync writes only Secrets; use output.secret");
  if (!secret["name"]) {
    if (!config_map["name"]) {
      secret["name"].Problem(
          "is missing, so this serves env injection, which kvsync does not do; name a Secret and a dataKey, "
          "and have the pods use secretKeyRef");
    }
    return spec.Skip();
  }
  if (secret["chainOrder"]) secret["chainOrder"].OneOf({"ensureserverfirst"});

  const Node type = secret["type"];
  Draft draft{.kind = "KeyVaultSecret", .name = document.name()};
  draft.spec.Add(
      "vaultRef",
      Value::Object({{"name", spec["vault"]["name"].Traced(AddVault(spec["vault"], document, context))}}));
  secret["name"].CopyTo(draft.target, "name");
  type.CopyTo(draft.target, "type");
  // An Opaque Secret keeps its other keys, and may be shared with resources that are not in this input.
  draft.adopt = type && type.Text() != "Opaque";
  if (!draft.adopt) draft.target.Add("policy", "Merge");
  CopyMetadata(document.root()["metadata"], draft.target);
  if (!ConvertVaultObject(spec["vault"]["object"], output, draft)) return;
  secret["name"].Note(
      "stop akv2k8s, then delete this resource with --cascade=orphan, or the Secret loses its keys");
  context.output.Add(document, std::move(draft));
}

}  // namespace kvsync::inputs::importing
