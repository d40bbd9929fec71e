#include "api/decode.h"

#include "api/schema.h"
#include "base/yaml.h"

namespace kvsync {

// The chart's definitions, embedded by the build.
extern const std::string_view kVaultDefinitions;
extern const std::string_view kSecretDefinitions;
extern const std::string_view kPushDefinitions;

namespace api {
namespace {

// The schema of each kind, by name.
const Value& Schemas() {
  static const Value kSchemas = [] {
    Value schemas = Value::Object();
    for (std::string_view text : {kVaultDefinitions, kSecretDefinitions, kPushDefinitions}) {
      const Value list = ParseYamlDocument(text).value();
      for (const Value& definition : list["items"].children()) {
        const Value& spec = definition["spec"];
        schemas.Add(spec["names"]["kind"].text(),
                    spec["versions"].children()[0]["schema"]["openAPIV3Schema"]);
      }
    }
    return schemas;
  }();
  return kSchemas;
}

}  // namespace

Review ReviewDefinition(const Field& resource) {
  Review review;
  const Value* schema = Schemas().Find(resource["kind"].text());
  if (resource["apiVersion"].text() != kApiVersion)
    review.Add(resource["apiVersion"].Invalid(fmt::format("must be {}", kApiVersion)));
  if (schema == nullptr) {
    review.Add(resource["kind"].Invalid(
        "must be KeyVault, ClusterKeyVault, KeyVaultSecret, ClusterKeyVaultSecret or KeyVaultPush"));
  }
  // Nothing tells what the rest should be like.
  if (!review.faults.empty()) {
    review.Refuse("");
    return review;
  }
  review = ReviewSchema(*schema, resource);

  const Field metadata = resource["metadata"];
  const Field name = metadata["name"];
  const bool generated = !name && metadata["generateName"];
  const bool misspelt = !metadata && !review.HasSoundMembers(resource);
  if (!generated && !misspelt && (!name.value().IsString() || !IsObjectName(name.text())))
    review.Add(name.Invalid(kObjectNameRule));
  return review;
}

Result<LabelSelector> DecodeLabelSelector(const Field& selector) {
  LabelSelector decoded;
  Faults faults;
  for (const Field& label : selector["matchLabels"].Children()) {
    if (label) decoded.requirements.push_back({label.value().name(), {label.text()}});
  }
  for (const Field& expression : selector["matchExpressions"].Children()) {
    const std::string& test = expression["operator"].text();
    std::vector<std::string> values = expression["values"].value().AsList();
    if ((test == "In" || test == "NotIn") == values.empty()) {
      faults.Add(expression.Invalid("In and NotIn need values; Exists and DoesNotExist take none"));
    }
    decoded.requirements.push_back(
        {expression["key"].text(), std::move(values), test == "NotIn" || test == "DoesNotExist"});
  }
  return faults.Or(std::move(decoded));
}

bool GrantsClusterAccess(std::string_view secret_type) {
  return secret_type == "kubernetes.io/service-account-token" ||
         secret_type == "bootstrap.kubernetes.io/token";
}

}  // namespace api
}  // namespace kvsync
