#include <set>

#include "api/decode.h"
#include "base/text.h"
#include "inputs/external_secrets/served.h"
#include "inputs/kvsync/decode.h"

namespace kvsync::inputs {
namespace {

using Takes = api::PushItem::Takes;

Result<StringMap> DecodeTags(const api::Field& field) {
  StringMap tags = DecodeMap(field);
  Faults faults;
  for (const auto& [name, value] : tags) {
    if (name.starts_with("kvsync-") || (name == api::kExternalTag && value == api::kExternalTagValue))
      faults.Add(field[name].Invalid("this tag is kept for marking who writes the object"));
  }
  return faults.Or(std::move(tags));
}

Result<api::PushItem> DecodePushedSecret(const api::Field& field) {
  const bool all = field["allKeys"].value().IsTrue();
  if (all == static_cast<bool>(field["key"])) return field.Invalid("set exactly one of key and allKeys");
  api::PushItem item{.path = field.place().field,
                     .takes = all ? Takes::kAllKeys : Takes::kKey,
                     .key = field["key"].text(),
                     .base64 = static_cast<bool>(field["encode"]),
                     .object_name = field["objectName"].text(),
                     .content_type = field["contentType"].text(),
                     .expires = ParseTimestamp(field["expiresAt"].text())};
  if (field["expiresAt"] && !item.expires)
    return field["expiresAt"].Invalid("must be a time such as 2030-01-31T00:00:00Z");
  item.tags = KVSYNC_UNWRAP(DecodeTags(field["tags"]));
  return item;
}

Result<api::PushItem> DecodePushedCertificate(const api::Field& field) {
  api::PushItem item{.path = field.place().field,
                     .takes = field["key"] ? Takes::kKey : Takes::kTls,
                     .key = field["key"].text(),
                     .type = api::ObjectType::kCertificate,
                     .object_name = field["objectName"].text(),
                     .format = field["format"].text() == "pem" ? api::Format::kPem : api::Format::kPfx};
  item.tags = KVSYNC_UNWRAP(DecodeTags(field["tags"]));
  return item;
}

}  // namespace

Result<api::PushSpec> DecodePush(const api::Field& resource) {
  if (IsExternal(resource.value())) return DecodePushSecret(resource);
  api::Review review = api::ReviewDefinition(resource);
  const api::Field field = resource["spec"];
  api::PushSpec spec{.vaults = {{DecodeVaultRef(field["vaultRef"])}},
                     .secret_name = field["secretName"].text(),
                     .adopt = field["adopt"].value().IsTrue()};
  if (const Result<Duration> interval = DecodeInterval(field["refreshInterval"]); review.Check(interval))
    spec.refresh_interval = *interval;
  std::set<std::string> names;
  const auto add = [&](const api::Field& item, Result<api::PushItem> (*decode)(const api::Field&)) {
    if (!review.IsSound(item)) return;
    if (Result<api::PushItem> decoded = decode(item); review.Check(decoded))
      spec.items.push_back(std::move(*decoded));
    if (!names.insert(Lower(item["objectName"].text())).second)
      review.Add(item["objectName"].Invalid("an earlier entry has the same objectName"));
  };
  for (const api::Field& item : review.Children(field["data"])) add(item, DecodePushedSecret);
  if (field["certificate"]) add(field["certificate"], DecodePushedCertificate);
  if (names.empty()) review.Add(field.Invalid("set data, certificate or both"));
  return review.faults.Or(std::move(spec));
}

}  // namespace kvsync::inputs
