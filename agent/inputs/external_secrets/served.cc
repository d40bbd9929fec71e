#include "inputs/external_secrets/served.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "api/external_marks.h"
#include "api/schema.h"
#include "base/faults.h"
#include "base/text.h"
#include "base/yaml.h"
#include "inputs/external_secrets/external_secrets.h"
#include "render/push.h"

namespace kvsync::inputs {
namespace {

Error RefusalAt(const api::Field& resource, Place place, const std::string& problem) {
  if (resource.place().line == 0) place.line = 0;
  return InvalidSpec("{}", problem).value().At(std::move(place));
}

bool IsBelow(std::string_view field, std::string_view above) {
  return field.size() > above.size() && field.starts_with(above) &&
         (field[above.size()] == '.' || field[above.size()] == '[');
}

// Whether `field` is, or lies below, the one that the unknown field is a slip for.
bool IsMeantBy(const std::string& field, const std::string& unknown) {
  const size_t start = unknown.rfind('.') + 1;
  if (field.compare(0, start, unknown, 0, start) != 0) return false;
  const std::array name{field.substr(start, field.find_first_of(".[", start) - start)};
  return name[0] != unknown.substr(start) && !NearestName(unknown.substr(start), name).empty();
}

// Call it when all that is served has been read. What only follows from another problem is left out.
Result<> Problems(const api::Field& resource, importer::Document& document) {
  std::set<std::string> faulty;
  for (const auto& [line, finding] : document.findings_by_line()) {
    if (finding.problem) faulty.insert(finding.field);
  }
  for (const char* name : {"apiVersion", "kind", "metadata", "status"}) document.root()[name].Skip();
  document.root().ReportUnread();
  std::vector<std::string> unknown;
  for (const auto& [line, finding] : document.findings_by_line()) {
    if (finding.problem && !faulty.contains(finding.field) && unknown.size() < Faults::kForValidate)
      unknown.push_back(finding.field);
  }

  Faults faults;
  std::vector<std::string> said;
  for (const auto& [line, finding] : document.findings_by_line()) {
    if (!finding.problem) continue;
    const std::string& field = finding.field;
    const auto covers = [&field](const std::string& other) {
      return field == other || IsBelow(field, other);
    };
    if (std::ranges::any_of(said, covers) ||
        (faulty.contains(field) &&
         std::ranges::any_of(unknown, std::bind_front(IsMeantBy, std::cref(field)))))
      continue;
    if (!faults.full()) said.push_back(field);
    faults.Add(RefusalAt(resource, {line, field}, finding.message));
  }
  return faults.result();
}

// Moves the entries that stand for generators out of those that are read.
void SetGeneratorsApart(const Value& external_spec, api::SecretSpec& spec) {
  std::erase_if(spec.entries, [&](const api::Entry& entry) {
    if (entry.kind != api::Entry::Kind::kExtract) return false;
    const Value& ref = external_spec["dataFrom"].children()[entry.index]["sourceRef"]["generatorRef"];
    if (!ref.IsNull()) spec.generated.push_back({{ref["kind"].text(), ref["name"].text()}, entry});
    return !ref.IsNull();
  });
}

// Decodes the resource of ours that `resource` stands for.
template <typename Decoded>
Result<Decoded> DecodeConverted(const api::Field& resource, Result<Decoded> (*decode)(const api::Field&)) {
  const Format* format = FormatOf(resource["kind"].text());
  if (format == nullptr || format->convert == nullptr)
    return resource["kind"].Invalid("kvsync does not serve this kind");

  const ImportOptions options;
  importer::Context context{.options = options, .served = true};
  importer::Document document(resource.value());
  format->convert(document, context);
  KVSYNC_TRY(Problems(resource, document));
  const Value manifest = context.output.FirstManifest();
  if (manifest.IsNull()) return resource["spec"].Invalid("gives no key");
  return decode(api::Field(manifest, api::Field::Lines::kShown)).map_error([&](const Error& error) {
    return ChangeEach(error, [&](const Error& fault) {
      return RefusalAt(resource, document.OriginOf(fault), fault.problem());
    });
  });
}

// The operator's webhook refuses these, and may be gone.
Result<api::ExternalTerms> TermsOf(const api::Field& target) {
  using WhenEmpty = api::ExternalTerms::WhenEmpty;
  const std::string& creation = target["creationPolicy"].text();
  const std::string& deletion = target["deletionPolicy"].text();
  if (deletion == "Delete" ? creation.ends_with("Merge") || creation == "None"
                           : deletion == "Merge" && creation == "None")
    return target["deletionPolicy"].Invalid(
        fmt::format("{} cannot go with creationPolicy {}", deletion, creation));
  return api::ExternalTerms{creation != "Merge", deletion == "Delete"  ? WhenEmpty::kDelete
                                                 : deletion == "Merge" ? WhenEmpty::kWrite
                                                                       : WhenEmpty::kLeave};
}

void AddOperatorsMarks(const Value& resource, api::Target& target) {
  const Value& metadata = resource["metadata"];
  if (ExternalSpecOf(resource)["target"]["template"].IsNull()) {
    const Value& own = resource["kind"].text().starts_with("Cluster")
                           ? resource["spec"]["externalSecretMetadata"]
                           : metadata;
    target.labels = own["labels"].AsMap();
    target.annotations = own["annotations"].AsMap();
    for (StringMap* map : {&target.labels, &target.annotations})
      std::erase_if(*map, [](const auto& item) { return item.first.starts_with("kvsync.io/"); });
  }
  target.labels[api::kExternalManagedLabel] = "true";
  if (target.policy == api::Policy::kOwn && !target.retain)
    target.labels[api::kCreatedByLabel] =
        api::ExternalHash(metadata["namespace"].text() + "/" + metadata["name"].text());
}

}  // namespace

bool IsExternal(const Value& manifest) {
  return manifest["apiVersion"].text().starts_with("external-secrets.io/");
}

bool IsAzureStore(const Value& manifest) {
  return IsExternal(manifest) && manifest["kind"].text().ends_with("SecretStore") &&
         !manifest["spec"]["provider"]["azurekv"].IsNull();
}

bool IsServedStore(const Value& store, const std::string& controller_class) {
  const std::string& wanted = store["spec"]["controller"].text();
  return IsAzureStore(store) && (wanted.empty() || wanted == "kvsync" || wanted == controller_class);
}

bool IgnoresExpiry(const Value& store) {
  return store["spec"]["provider"]["azurekv"]["useAzureSDK"].IsTrue();
}

Result<api::VaultSpec> DecodeStore(const api::Field& resource) {
  if (!resource["kind"].text().ends_with("Store")) return resource["kind"].Invalid("is not a store");
  return DecodeConverted(resource, DecodeVault);
}

Result<SecretResource> DecodeExternalSecret(const api::Field& resource) {
  if (!resource["kind"].text().ends_with("ExternalSecret"))
    return resource["kind"].Invalid("is not an ExternalSecret");
  if (resource["kind"].text().starts_with("Cluster")) KVSYNC_TRY(CheckClusterFields(resource));
  const auto spec =
      std::make_shared<api::SecretSpec>(*KVSYNC_UNWRAP(DecodeConverted(resource, DecodeSecret)).spec);
  SetGeneratorsApart(ExternalSpecOf(resource.value()), *spec);
  spec->vault_ref.store = true;
  for (api::Entry& entry : spec->entries) {
    if (entry.vault_ref) entry.vault_ref->store = true;
  }
  const api::Field own = resource["spec"];
  spec->target.external =
      KVSYNC_UNWRAP(TermsOf((own["externalSecretSpec"] ? own["externalSecretSpec"] : own)["target"]));
  spec->target.adopt = true;
  AddOperatorsMarks(resource.value(), spec->target);
  return SecretResource{spec};
}

Result<api::PushSpec> DecodePushSecret(const api::Field& resource) {
  importer::Document document(resource.value());
  api::PushSpec spec = importer::ReadPushSecret(document.root()["spec"]);
  KVSYNC_TRY(Problems(resource, document));
  KVSYNC_TRY(render::ValidatePush(spec));
  return spec;
}

Result<> CheckClusterFields(const api::Field& resource) {
  static const Value kSchema = ParseYamlDocument(R"(
    type: object
    properties:
      externalSecretSpec: {type: object}
      externalSecretName: &text {type: string}
      externalSecretMetadata:
        type: object
        properties: {labels: &map {type: object, additionalProperties: *text}, annotations: *map}
      refreshTime: *text
      namespaces: &list {type: array, items: *text}
      namespaceSelector: &selector
        type: object
        properties:
          matchLabels: *map
          matchExpressions:
            type: array
            items:
              type: object
              required: [key, operator]
              properties: {key: *text, operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist]}, values: *list}
      namespaceSelectors: {type: array, items: *selector}
    required: [externalSecretSpec])")
                                   .value();
  return api::CheckSchema(kSchema, resource["spec"]);
}

const Value& ExternalSpecOf(const Value& resource) {
  return resource["kind"].text().starts_with("Cluster") ? resource["spec"]["externalSecretSpec"]
                                                        : resource["spec"];
}

std::set<api::VaultRef> StoresOf(const Value& resource) {
  std::set<api::VaultRef> stores;
  const auto add = [&stores](const Value& ref) {
    if (!ref["name"].text().empty())
      stores.insert({ref["kind"].text() == "ClusterSecretStore", ref["name"].text(), true});
  };
  const Value& spec = ExternalSpecOf(resource);
  add(spec["secretStoreRef"]);
  for (const Value& ref : spec["secretStoreRefs"].children()) add(ref);
  for (const char* list : {"data", "dataFrom"}) {
    for (const Value& item : spec[list].children()) add(item["sourceRef"]["storeRef"]);
  }
  return stores;
}

std::optional<double> GoSeconds(const std::string& text) {
  static const std::map<std::string, double> kUnits{{"h", 3600},  {"m", 60},    {"s", 1},    {"ms", 1e-3},
                                                    {"us", 1e-6}, {"µs", 1e-6}, {"ns", 1e-9}};
  static const RE2 kPart(R"((\d{1,12}(?:\.\d*)?|\.\d+)([^\d.]+))");
  if (text == "0") return 0;
  double seconds = 0;
  for (re2::StringPiece rest(text); !rest.empty();) {
    double number = 0;
    std::string unit;
    if (!RE2::Consume(&rest, kPart, &number, &unit) || !kUnits.contains(unit)) return std::nullopt;
    seconds += number * kUnits.at(unit);
  }
  return seconds;
}

}  // namespace kvsync::inputs
