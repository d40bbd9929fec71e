// Reads a PushSecret, for the controller and for `import` alike.

#include "api/decode.h"
#include "api/regex_limit.h"
#include "api/schema.h"
#include "inputs/external_secrets/external_secrets.h"
#include "inputs/kvsync/decode.h"
#include "render/push.h"

namespace kvsync::inputs::importer {
namespace {

using Takes = api::PushItem::Takes;

api::LabelSelector ReadSelector(const Field& selector) {
  for (const Field& label : selector["matchLabels"].Members()) label.Text();
  for (const Field& expression : selector["matchExpressions"].Items()) {
    expression["key"].Require();
    expression["operator"].OneOf({"In", "NotIn", "Exists", "DoesNotExist"});
    expression["values"].Skip();
  }
  const Result<api::LabelSelector> decoded = api::DecodeLabelSelector(api::Field(selector.value()));
  if (!decoded) selector.Problem(decoded.error());
  return decoded.value_or(api::LabelSelector());
}

// Where a reference has both, the operator goes by the selector in secretStoreRefs, and by the name in
// dataTo.
api::VaultChoice ReadStoreRef(const Field& reference, bool name_wins) {
  const bool cluster = reference["kind"].OneOf({"SecretStore", "ClusterSecretStore"}) == "ClusterSecretStore";
  const Field name = reference["name"];
  if (const Field selector = reference["labelSelector"]; selector && !(name_wins && name))
    return {{cluster, "", true}, ReadSelector(selector)};
  reference["labelSelector"].Skip();
  if (!api::IsObjectName(name.Text())) name.Problem(name ? std::string(api::kObjectNameRule) : "is required");
  return {{cluster, name.Text(), true}};
}

void ReadRemoteKey(const Field& key, api::PushItem& item) {
  item.remote_key = key.Text();
  const auto parsed = render::ParseRemoteKey(item.remote_key);
  if (!parsed) return key.Problem(parsed.error().problem());
  std::tie(item.type, item.object_name) = *parsed;
}

// What data and dataTo have in common.
api::PushItem ReadPushItem(const Field& field, std::string path) {
  api::PushItem item{
      .path = std::move(path),
      .unescape = field["conversionStrategy"].OneOf({"None", "ReverseUnicode"}) == "ReverseUnicode"};
  const Field metadata = field["metadata"];
  metadata["apiVersion"].OneOf({"kubernetes.external-secrets.io/v1alpha1"});
  metadata["kind"].OneOf({"PushSecretMetadata"});
  const Field spec = metadata["spec"];
  item.content_type = spec["contentType"].Text();
  if (const Field date = spec["expirationDate"]; date && !(item.expires = ParseTimestamp(date.Text())))
    date.Problem("must be a time such as 2030-01-31T00:00:00Z");
  for (const Field& tag : spec["tags"].Members()) {
    const std::string& name = tag.value().name();
    if (name == api::kExternalTag || name.starts_with("kvsync-"))
      tag.Problem("this tag is kept for marking who writes the object");
    item.tags[name] = tag.Text();
  }
  return item;
}

api::PushItem ReadData(const Field& field, size_t index) {
  api::PushItem item = ReadPushItem(field, fmt::format("spec.data[{}]", index));
  item.key = field["match"]["secretKey"].Text();
  item.takes = item.key.empty() ? Takes::kAllKeys : Takes::kKey;
  const Field remote = field["match"]["remoteRef"];
  ReadRemoteKey(remote["remoteKey"], item);
  item.property = remote["property"].Text();
  remote["property"].Unused("the Azure provider ignored it");
  return item;
}

api::PushItem ReadDataTo(const Field& field, size_t index, const api::PushSpec& spec,
                         api::RegexLimit& regexes) {
  api::PushItem item = ReadPushItem(field, fmt::format("spec.dataTo[{}]", index));
  const api::VaultChoice& store = item.only_for.emplace(ReadStoreRef(field["storeRef"], true));
  if (!store.selector && std::ranges::count(spec.vaults, store.ref, &api::VaultChoice::ref) == 0)
    field["storeRef"].Problem("is not among secretStoreRefs");
  const Field regex = field["match"]["regexp"];
  item.key_regex = regex.Text();
  if (const std::optional<std::string> fault = regexes.Fault(item.key_regex)) regex.Problem(*fault);
  for (const Field& rewrite : field["rewrite"].Items()) {
    if (!rewrite["regexp"] == !rewrite["transform"]["template"])
      rewrite.Problem("needs one of regexp and transform");
    item.rewrites.push_back({rewrite["regexp"]["source"].Text(), rewrite["regexp"]["target"].Text(),
                             rewrite["transform"]["template"].Text()});
  }
  item.takes = field["remoteKey"] ? Takes::kAllKeys : Takes::kEachKey;
  if (field["remoteKey"]) ReadRemoteKey(field["remoteKey"], item);
  if (field["remoteKey"] && !item.rewrites.empty()) field["rewrite"].Problem("cannot go with remoteKey");
  return item;
}

void ReadSource(const Field& selector, api::PushSpec& spec) {
  const Field secret = selector["secret"];
  if (!secret == !selector["generatorRef"]) {
    selector.Problem("needs one of secret and generatorRef");
  } else if (!secret) {
    spec.generator = ReadGeneratorRef(selector["generatorRef"]);
  } else if (const Field name = secret["name"]; name || !secret["selector"]) {
    secret["selector"].Skip();
    spec.secret_name = name.Text();
    if (!api::IsObjectName(spec.secret_name))
      name.Problem(name ? std::string(api::kObjectNameRule) : "is required");
  } else {
    spec.secrets = ReadSelector(secret["selector"]);
  }
}

// Only data reaches the vault, so a template's type and metadata have no effect.
std::shared_ptr<const api::Template> ReadTemplate(const Field& field) {
  Value target = Value::Object();
  if (!field || !ConvertTemplate(field, target) || target["template"].IsNull()) return nullptr;
  Result<api::Template> decoded =
      DecodeTemplate(api::Field(target["template"]), api::Dialect::kExternalSecrets);
  if (!decoded) {
    field.Problem(decoded.error().problem());
    return nullptr;
  }
  std::erase_if(decoded->parts,
                [](const api::Template::Part& part) { return part.into != api::Template::Into::kData; });
  for (api::Template::Part& part : decoded->parts)
    part.path.erase(std::strlen("spec"), std::strlen(".target"));
  return std::make_shared<const api::Template>(std::move(*decoded));
}

}  // namespace

api::PushSpec ReadPushSecret(const Field& field) {
  api::PushSpec spec{
      .refresh_interval = ParseDuration(ConvertInterval(field)).value(),
      .dialect = api::Dialect::kExternalSecrets,
      .only_if_absent = field["updatePolicy"].OneOf({"Replace", "IfNotExists"}) == "IfNotExists",
      .deletes = field["deletionPolicy"].OneOf({"None", "Delete"}) == "Delete"};
  for (const Field& store : field["secretStoreRefs"].Items())
    spec.vaults.push_back(ReadStoreRef(store, false));
  if (spec.vaults.empty()) field["secretStoreRefs"].Problem("needs a store");
  ReadSource(field["selector"], spec);
  spec.templated = ReadTemplate(field["template"]);
  for (const Field& item : field["data"].Items()) spec.items.push_back(ReadData(item, spec.items.size()));
  size_t index = 0;
  api::RegexLimit regexes;
  for (const Field& item : field["dataTo"].Items())
    spec.items.push_back(ReadDataTo(item, index++, spec, regexes));
  return spec;
}

}  // namespace kvsync::inputs::importer
