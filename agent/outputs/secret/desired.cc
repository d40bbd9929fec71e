#include "outputs/secret/desired.h"

#include "api/external_marks.h"
#include "api/key_changes.h"
#include "api/receipt.h"
#include "api/revision.h"
#include "base/digest.h"
#include "base/encoding.h"
#include "base/json.h"
#include "base/text.h"
#include "outputs/secret/marks.h"

namespace kvsync::outputs {
namespace {

// Annotations may total 256 KiB.
constexpr size_t kMaxVersionsBytes = size_t{32} << 10;
constexpr size_t kMaxKeyListBytes = size_t{32} << 10;

std::string ShortHash(const std::string& text) { return Digest().Add(text).Sha256().substr(0, 12); }

}  // namespace

std::string OwnerName(const kube::Subject& owner) {
  return fmt::format("{}/{}", owner.type.kind, owner.name.name);
}

std::string FieldManager(const kube::Subject& owner) {
  constexpr size_t kLimit = 128;
  const std::string manager = "kvsync/" + OwnerName(owner);
  return manager.size() <= kLimit ? manager : fmt::format("{:.110}/{}", manager, ShortHash(manager));
}

std::string VersionsAnnotation(const kube::Subject& owner) {
  return "kvsync.io/versions-" + ShortHash(OwnerName(owner));
}

std::string KeysAnnotation(const kube::Subject& owner) {
  return "kvsync.io/keys-" + ShortHash(OwnerName(owner));
}

StringMap Desired::Labels(const kube::Subject& owner) const {
  StringMap labels = target().labels;
  if (extras) labels.insert(extras->labels.begin(), extras->labels.end());
  labels.emplace(api::kManagedLabel, "true");
  if (dependent() && owner.name.ns.empty()) labels.emplace(kOwnerUidLabel, owner.uid);
  return labels;
}

StringMap Desired::Annotations(const kube::Subject& owner) const {
  std::vector<std::string> sources;
  for (const api::ObjectVersion& object : *versions) {
    sources.push_back(
        fmt::format("{}/{}s/{}/{}", object.vault, api::TypeName(object.type), object.name, object.version));
  }
  StringMap annotations = target().annotations;
  if (extras) annotations.insert(extras->annotations.begin(), extras->annotations.end());
  if (std::string objects = target().external ? ToJson(api::VersionsToValue(*versions)) : "";
      !objects.empty() && objects.size() <= kMaxVersionsBytes)
    annotations.emplace(api::ObjectsAnnotation(owner.name.name), std::move(objects));
  annotations.emplace(owns() ? kVersionsAnnotation : VersionsAnnotation(owner),
                      Abbreviate(Join(sources, ","), kMaxVersionsBytes));
  if (owns()) annotations.emplace(kOwnerAnnotation, OwnerName(owner));
  return annotations;
}

Value Desired::EncodedData() const {
  Value encoded = Value::Object();
  for (const auto& [key, bytes] : data) encoded.Add(key, Base64Encode(bytes.Reveal()));
  return encoded;
}

std::optional<std::string> Desired::KeyList() const {
  if (owns()) return std::nullopt;
  std::string list;
  for (const auto& [key, bytes] : data) list.append(list.empty() ? "" : ",").append(key);
  if (list.size() > kMaxKeyListBytes) return std::nullopt;
  return list;
}

Value Desired::ToApply(const kube::Subject& owner, const Holders& holders,
                       const std::string& resource_version, bool immutable, const Value& live,
                       const std::string& changes) const {
  StringMap annotations = Annotations(owner);
  if (std::optional<std::string> keys = KeyList())
    annotations.emplace(KeysAnnotation(owner), std::move(*keys));
  if (!changes.empty()) annotations.emplace(api::kChangesAnnotation, changes);
  if (!receipt.empty()) annotations.emplace(api::kReceiptAnnotation, receipt);
  Value metadata = Value::Object({{"name", target().name},
                                  {"resourceVersion", resource_version},
                                  {"labels", Value::FromMap(Labels(owner))},
                                  {"annotations", Value::FromMap(annotations)}});
  if (dependent()) {
    Value references = Value::Array({OwnerReference(live, owner)});
    for (const Value& holder : holders) references.Push(holder);
    metadata.Add("ownerReferences", std::move(references));
  }
  Value secret = kube::kSecret.Object(metadata);
  if (!target().type.empty()) secret.Add("type", target().type);
  if (immutable) secret.Add("immutable", true);
  if (!data.empty()) secret.Add("data", EncodedData());
  return secret;
}

}  // namespace kvsync::outputs
