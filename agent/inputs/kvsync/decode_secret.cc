#include <algorithm>
#include <array>
#include <initializer_list>

#include "api/files.h"
#include "api/revision.h"
#include "api/schema.h"
#include "base/text.h"
#include "inputs/external_secrets/served.h"
#include "inputs/kvsync/decode.h"
#include "kube/kinds.h"
#include "render/render.h"

namespace kvsync::inputs {
namespace {

using api::Field;

// Each list spells the enumerators of one type in order.
constexpr std::array kDecodeNames{"", "base64", "hex", "auto"};
constexpr std::array kPartNames{"", "leaf", "chain", "privateKey", "bundle", "publicKey"};
constexpr std::array kFormatNames{"",     "pem",    "der",   "pfx",         "jwk",       "json",
                                  "yaml", "dotenv", "pkcs8", "traditional", "compatible"};

// The first name is the default.
template <typename Enum, typename Names = std::initializer_list<std::string_view>>
Enum Choose(const Field& field, const Names& names) {
  const auto* name = std::ranges::find(names, field.text());
  return static_cast<Enum>(name == names.end() ? 0 : name - names.begin());
}

// The fields that all kinds of entry spell alike. `source` is the entry itself, or its extract, find or tls.
api::Entry DecodeCommon(api::Entry::Kind kind, size_t index, const Field& item, const Field& source) {
  api::Entry entry{.kind = kind,
                   .decode = Choose<api::Decode>(source["decode"], kDecodeNames),
                   .format = Choose<api::Format>(
                       source[kind == api::Entry::Kind::kTls ? "keyFormat" : "format"], kFormatNames),
                   .optional = source["optional"].value().IsTrue(),
                   .metadata = source["metadata"].value().IsTrue(),
                   .refuse_nul = source["refuseNul"].value().IsTrue(),
                   .index = static_cast<uint16_t>(index),
                   .key = source["key"].text(),
                   .object_name = source["objectName"].text(),
                   .object_version = Lower(source["objectVersion"].text()),
                   .property = source[kind == api::Entry::Kind::kKeystore ? "alias" : "property"].text()};
  entry.track = api::TrackCalled(entry.object_version);
  if (entry.track != api::Track::kLatest) entry.object_version.clear();
  if (item["vaultRef"]) entry.vault_ref = DecodeVaultRef(item["vaultRef"]);
  return entry;
}

Result<api::Entry> DecodeData(size_t index, const Field& item) {
  api::Entry entry = DecodeCommon(api::Entry::Kind::kValue, index, item, item);

  entry.object_type = Choose<api::ObjectType>(item["objectType"], {"secret", "certificate", "key"});
  entry.part = Choose<api::Part>(item["part"], kPartNames);
  if (const auto mode = item["mode"].value().AsInt()) entry.mode = static_cast<uint16_t>(*mode);

  if (entry.part == api::Part::kPublicKey &&
      (entry.object_type != api::ObjectType::kSecret || item["format"] || item["passwordObjectName"]))
    return item.Invalid(
        "part publicKey is for a secret that holds an SSH key, and has no format or password");
  if (const Field generate = item["generate"]) {
    if (entry.object_type != api::ObjectType::kSecret || entry.optional || !entry.object_version.empty() ||
        entry.track == api::Track::kPrevious)
      return item.Invalid(
          "generate makes a secret, which is not optional, and has no objectVersion but active");
    entry.generator = std::make_shared<api::Generator>(KVSYNC_UNWRAP(DecodeGenerate(generate)));
  }
  const bool is_text =
      entry.object_type == api::ObjectType::kSecret || entry.metadata || entry.format == api::Format::kJwk;
  if (!is_text && (item["property"] || item["decode"]))
    return item.Invalid("property and decode apply only to objectType secret, format jwk and metadata");
  if (entry.metadata && (item["part"] || item["format"]))
    return item.Invalid("metadata has no part or format");
  if (item["passwordObjectName"] &&
      (entry.object_type != api::ObjectType::kSecret || entry.format == api::Format::kCompatible ||
       (!item["part"] && !item["format"])))
    return item.Invalid("passwordObjectName is for a secret that holds a PFX, so set part or format");
  const bool binary = entry.format == api::Format::kDer || entry.format == api::Format::kPfx;
  const bool for_certificates = binary || entry.format == api::Format::kCompatible || item["part"];
  if (entry.object_type == api::ObjectType::kKey ? for_certificates : entry.format == api::Format::kJwk) {
    return item.Invalid(
        "a key has no part, and its format is pem or jwk; a certificate's format is pem, der or pfx");
  }
  const bool single = entry.part == api::Part::kLeaf || entry.part == api::Part::kPrivateKey;
  if (binary && item["part"] &&
      !(entry.format == api::Format::kDer ? single : entry.part == api::Part::kBundle)) {
    return item.Invalid("format der holds only a leaf or a privateKey, and pfx only a bundle");
  }
  return entry;
}

Result<api::KeyRules::Rewrite> DecodeRewrite(const Field& rewrite, api::RegexLimit& regexes) {
  const Field merge = rewrite["merge"];
  if ((rewrite["regex"] ? 1 : 0) + (rewrite["template"] ? 1 : 0) + (merge ? 1 : 0) != 1 ||
      !rewrite["regex"] != !rewrite["replacement"])
    return rewrite.Invalid("set exactly one of regex with replacement, template and merge");
  KVSYNC_TRY(regexes.Check(rewrite["regex"]));
  api::KeyRules::Rewrite decoded{rewrite["regex"].text(), rewrite["replacement"].text(),
                                 rewrite["template"].text()};
  if (merge)
    decoded.merge = {merge["into"].text(), merge["last"].value().AsList(), merge["optional"].value().IsTrue(),
                     merge["overwrite"].value().IsTrue()};
  return decoded;
}

Result<api::KeyRules> DecodeKeyRules(const Field& keys, api::RegexLimit& regexes) {
  api::KeyRules rules{.strip_prefix = keys["stripPrefix"].text(),
                      .escape = keys["escape"].value().IsTrue(),
                      .env_case = keys["case"].text() == "env",
                      .prefix = keys["prefix"].text()};
  Faults faults;
  for (const Field& item : keys["rewrite"].Children()) {
    if (auto rewrite = DecodeRewrite(item, regexes); faults.Check(rewrite))
      rules.rewrites.push_back(std::move(*rewrite));
  }
  return faults.Or(std::move(rules));
}

Result<api::Entry> DecodeDataFrom(size_t index, const Field& item, api::RegexLimit& regexes) {
  std::vector<api::Entry> entries;
  for (const auto& [name, kind] : {std::pair{"extract", api::Entry::Kind::kExtract},
                                   {"find", api::Entry::Kind::kFind},
                                   {"tls", api::Entry::Kind::kTls},
                                   {"keystore", api::Entry::Kind::kKeystore},
                                   {"truststore", api::Entry::Kind::kTruststore}}) {
    if (item[name]) entries.push_back(DecodeCommon(kind, index, item, item[name]));
  }
  if (entries.size() != 1)
    return item.Invalid("set exactly one of extract, find, tls, keystore and truststore");
  api::Entry& entry = entries[0];

  if (const Field find = item["find"]) {
    KVSYNC_TRY(regexes.Check(find["nameRegex"]));
    entry.selector =
        std::make_shared<api::Selector>(api::Selector{find["nameRegex"].text(), DecodeMap(find["tags"])});
  }
  if (item["keys"] && !entry.key.empty())
    return item.Invalid("a keystore or a truststore names its key, and takes no keys");
  if (item["keys"]) {
    entry.keys = std::make_shared<api::KeyRules>(KVSYNC_UNWRAP(DecodeKeyRules(item["keys"], regexes)));
  }
  return std::move(entry);
}

// The entry that reads the password of `entry`, if it has one.
std::optional<api::Entry> PasswordFor(const api::Entry& entry, const Field& item) {
  std::string name = item["passwordObjectName"].text();
  for (const char* source : {"tls", "keystore", "truststore"})
    name += item[source]["passwordObjectName"].text();
  if (name.empty()) return std::nullopt;
  return api::Entry{.kind = api::Entry::Kind::kPassword,
                    .optional = entry.optional,
                    .in_data = entry.kind == api::Entry::Kind::kValue,
                    .index = entry.index,
                    .object_name = name,
                    .vault_ref = entry.vault_ref};
}

Result<api::Template::Part> DecodeTemplateSource(size_t index, const Field& item) {
  const Field map = item["configMap"];
  const Field source = map ? map : item["secret"];
  if ((map ? 1 : 0) + (item["secret"] ? 1 : 0) + (item["literal"] ? 1 : 0) != 1)
    return item.Invalid("set exactly one of configMap, secret and literal");
  return api::Template::Part{
      .path = fmt::format("spec.target.template.from[{}]", index),
      .key = source["key"].text(),
      .text = item["literal"].text(),
      .object = api::DataId(static_cast<bool>(map), source["name"].text()),
      .into = Choose<api::Template::Into>(item["into"], {"data", "labels", "annotations"}),
      .gives_keys = !source || item["as"].text() == "keys",
      .decode = Choose<api::Decode>(item["decode"], kDecodeNames)};
}

// Stands in for entries whose keys are not known.
api::Entry OpenEntry() { return {.kind = api::Entry::Kind::kExtract}; }

// Likewise for templates.
api::Template::Part OpenPart() { return {.gives_keys = true}; }

api::Template DraftTemplate(const Field& field, api::Dialect dialect, api::Review& review) {
  using Into = api::Template::Into;
  api::Template templates{.merge = field["mode"].text() == "Merge", .dialect = dialect};
  for (const Field& item : review.Children(field["from"])) {
    const Result<api::Template::Part> part = DecodeTemplateSource(templates.parts.size(), item);
    templates.parts.push_back(review.IsSound(item) && review.Check(part) ? *part : OpenPart());
  }
  review.Check(CheckMetadataKeys(field));
  for (const auto& [section, into] :
       {std::pair{"data", Into::kData}, {"labels", Into::kLabels}, {"annotations", Into::kAnnotations}}) {
    if (review.Children(field[section]).empty()) continue;
    for (const auto& [key, text] : DecodeMap(field[section])) {
      const Field member = field[section][key];
      const bool legal =
          into != Into::kData ||
          (key.size() <= 253 && api::MatchesPattern(key, "^[.]?[-_A-Za-z0-9][-._A-Za-z0-9]*$"));
      if (!legal) review.Add(member.Invalid(R"(keys must be of letters, digits, "-", "_" and ".")"));
      if (!legal || !review.IsSound(member)) {
        templates.parts.push_back(OpenPart());
        continue;
      }
      templates.parts.push_back({.path = fmt::format("spec.target.template.{}[{}]", section, key),
                                 .key = key,
                                 .text = text,
                                 .into = into});
    }
  }
  const bool empty = !field["data"] && !field["from"] && !field["labels"] && !field["annotations"];
  if (empty) review.Add(field.Invalid("set at least one of data, from, labels and annotations"));
  if (empty || !review.HasSoundMembers(field)) templates.parts.push_back(OpenPart());
  return templates;
}

api::Target DraftTarget(const Field& field, const std::string& default_name, api::Dialect dialect,
                        api::Review& review) {
  api::Target target{.name = field["name"] ? field["name"].text() : default_name,
                     .type = field["type"].text(),
                     .labels = DecodeMap(field["labels"]),
                     .annotations = DecodeMap(field["annotations"]),
                     .policy = Choose<api::Policy>(field["policy"], {"Own", "Merge", "None"}),
                     .immutable = field["immutable"].value().IsTrue(),
                     .adopt = field["adopt"].value().IsTrue(),
                     .retain = field["onDelete"].text() == "Retain",
                     .config_map = field["kind"].text() == "ConfigMap"};
  const Result<> typed = target.config_map && field["type"] ? field.Invalid("a ConfigMap has no type")
                                                            : CheckTargetType(field["type"], target.type);
  if (!review.Check(typed)) target.type.clear();
  if (target.immutable && target.policy == api::Policy::kMerge)
    review.Add(field.Invalid("a Secret shared by policy Merge cannot be immutable"));
  review.Check(CheckMetadataKeys(field));

  const bool understood = review.HasSoundMembers(field);
  if (!field["template"] && understood) return target;
  api::Template templates =
      field["template"] ? DraftTemplate(field["template"], dialect, review) : api::Template();
  if (!understood) {
    templates.parts.push_back(OpenPart());
  } else if (target.policy != api::Policy::kNone && !target.name.empty() &&
             std::ranges::count(templates.parts, target.Id(), &api::Template::Part::object) > 0) {
    review.Add(field["template"]["from"].Invalid(
        "the target cannot hold its own template; give one of them another name"));
  }
  target.templated = std::make_shared<api::Template>(std::move(templates));
  return target;
}

api::Entry StandInFor(const Field& item, const api::Review& review) {
  return item["key"] && review.IsSound(item["key"]) ? api::Entry{.key = item["key"].text()} : OpenEntry();
}

api::SecretSpec DraftSpec(const Field& field, const std::string& resource_name, api::Review& review) {
  const Result<Duration> interval = DecodeInterval(field["refreshInterval"]);
  api::SecretSpec spec{DecodeVaultRef(field["vaultRef"])};
  if (review.Check(interval)) spec.refresh_interval = *interval;
  const auto dialect = Choose<api::Dialect>(field["dialect"], {"Native", "ExternalSecrets"});
  for (const std::string_view list : {"dataFrom", "data"}) {
    const std::vector<Field> items = review.Children(field[list]);
    spec.entries.reserve(spec.entries.size() + items.size());
    for (size_t i = 0; i < items.size(); ++i) {
      std::optional<api::Entry> entry;
      if (review.IsSound(items[i])) {
        Result<api::Entry> decoded =
            list == "data" ? DecodeData(i, items[i]) : DecodeDataFrom(i, items[i], review.regexes);
        if (review.Check(decoded)) entry = std::move(*decoded);
      }
      if (!entry) {
        spec.entries.push_back(StandInFor(items[i], review));
        continue;
      }
      entry->dialect = dialect;
      if (std::optional<api::Entry> password = PasswordFor(*entry, items[i]))
        spec.entries.push_back(std::move(*password));
      spec.entries.push_back(std::move(*entry));
    }
  }
  if (spec.entries.empty()) review.Add(field.Invalid("set at least one entry in data or dataFrom"));
  review.Check(CheckGeneratorsAgree(spec, field["data"]));
  spec.target = DraftTarget(field["target"], resource_name, dialect, review);
  // A member that is misspelt may hold entries or templates.
  if (spec.entries.empty() || !review.HasSoundMembers(field)) spec.entries.push_back(OpenEntry());

  spec.suspend = field["suspend"].value().IsTrue();
  if (const Field rotation = field["rotation"])
    spec.rotation = std::make_shared<api::Rotation>(DecodeRotation(rotation, spec, review));
  return spec;
}

// Leaves out the faults of render::Validate.
Draft<SecretResource> DraftOwnSecret(const Field& resource) {
  api::Review review = api::ReviewDefinition(resource);
  const bool cluster = resource["kind"].text() == "ClusterKeyVaultSecret";
  SecretResource decoded{std::make_shared<api::SecretSpec>(DraftSpec(
      cluster ? resource["spec"]["secret"] : resource["spec"], resource["metadata"]["name"].text(), review))};
  if (cluster) {
    const Result<api::LabelSelector> selector =
        api::DecodeLabelSelector(resource["spec"]["namespaceSelector"]);
    if (review.Check(selector)) decoded.namespaces = *selector;
  }
  return {std::move(decoded), std::move(review.faults)};
}

}  // namespace

StringMap DecodeMap(const Field& field) {
  StringMap members;
  for (const Value& member : field.value().children()) {
    if (!member.IsNull()) members.emplace(member.name(), member.text());
  }
  return members;
}

api::VaultRef DecodeVaultRef(const Field& ref) {
  return {ref["kind"].text() == "ClusterKeyVault", ref["name"].text()};
}

Result<api::Template> DecodeTemplate(const Field& field, api::Dialect dialect) {
  api::Review review;
  api::Template templates = DraftTemplate(field, dialect, review);
  return review.faults.Or(std::move(templates));
}

Value EncodeEntry(const api::Entry& entry) {
  Value fields = Value::Object({{"objectName", entry.object_name}});
  const auto add = [&](std::string_view name, std::string_view text) {
    if (!text.empty()) fields.Add(name, text);
  };
  add("objectVersion", entry.object_version);
  if (entry.object_type != api::ObjectType::kSecret) add("objectType", api::TypeName(entry.object_type));
  add("decode", kDecodeNames[static_cast<size_t>(entry.decode)]);
  add("part", kPartNames[static_cast<size_t>(entry.part)]);
  add("format", kFormatNames[static_cast<size_t>(entry.format)]);
  if (entry.mode && entry.mode != api::kDefaultFileMode) fields.Add("mode", *entry.mode);
  return fields;
}

Result<Duration> DecodeInterval(const Field& field) {
  using std::chrono::hours, std::chrono::seconds;
  if (!field) return api::SecretSpec().refresh_interval;
  if (field.text() == "0") return Duration::zero();
  const std::optional<Duration> interval = ParseDuration(field.text());
  if (interval && (*interval == Duration::zero() || (*interval >= seconds(5) && *interval <= hours(8760)))) {
    return *interval;
  }
  return field.Invalid("must be 0s, or from 5s to 8760h in whole hours, minutes and seconds, such as 1h30m");
}

Result<> CheckTargetType(const Field& field, std::string_view type) {
  if (!api::GrantsClusterAccess(type)) return {};
  return field.Invalid("Secrets of this type grant access to the cluster, so kvsync does not write them");
}

Result<> CheckMetadataKeys(const Field& target) {
  constexpr std::string_view kQualifiedName =
      "^([a-z0-9]([-.a-z0-9]*[a-z0-9])?/)?[A-Za-z0-9]([-._A-Za-z0-9]{0,61}[A-Za-z0-9])?$";
  Faults faults;
  for (const Field& map : {target["labels"], target["annotations"]}) {
    for (const Field& member : map.Children()) {
      const std::string& key = member.value().name();
      if (member && (key.starts_with("kvsync.io/") || !api::MatchesPattern(key, kQualifiedName)))
        faults.Add(member.Invalid("keys must be valid Kubernetes names, outside the prefix kvsync.io/"));
    }
  }
  return faults.result();
}

Result<SecretResource> DecodeSecret(const Field& resource) {
  if (IsExternal(resource.value())) return DecodeExternalSecret(resource);
  auto [decoded, faults] = DraftOwnSecret(resource);
  // The pipeline validates what it is given, but gets nothing that is faulty, and checks name the templates'
  // keys.
  const api::SecretSpec& spec = *decoded.spec;
  if (!faults.empty() || (spec.rotation && !spec.rotation->checks.empty()))
    faults.Check(render::Validate(spec));
  return faults.Or(std::move(decoded));
}

Draft<SecretResource> DraftSecret(const Field& resource) {
  Draft<SecretResource> draft;
  if (!IsExternal(resource.value())) {
    draft = DraftOwnSecret(resource);
  } else if (const Result<SecretResource> served = DecodeExternalSecret(resource);
             draft.faults.Check(served)) {
    draft.decoded = *served;
  }
  if (draft.decoded.spec) draft.faults.Check(render::Validate(*draft.decoded.spec));
  return draft;
}

Result<> CheckResource(const Field& resource) {
  if (kube::IsPush(resource["kind"].text())) return DecodePush(resource).map([](const auto&) {});
  if (!resource["kind"].text().ends_with("Secret")) return DecodeVault(resource).map([](const auto&) {});
  return DraftSecret(resource).faults.result();
}

Result<api::Recipe> ResourceFiles(const Field& resource, const StringMap& /*attributes*/,
                                  const plan::Policy& /*policy*/) {
  api::Recipe recipe{KVSYNC_UNWRAP(DecodeSecret(resource)).spec};
  recipe.templates = api::TemplatesFromValue(resource.value()["status"]["templates"]);
  return recipe;
}

Result<SecretRecipes> ResourceSecrets(const Field& resource, const plan::Policy& /*policy*/) {
  return DecodeSecret(resource).map([](const SecretResource& decoded) {
    return SecretRecipes{api::Recipe{.spec = decoded.spec, .for_secret = true}};
  });
}

}  // namespace kvsync::inputs
