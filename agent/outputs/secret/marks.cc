#include "outputs/secret/marks.h"

#include <algorithm>

#include "api/key_changes.h"
#include "base/json.h"
#include "base/text.h"
#include "kube/kinds.h"
#include "outputs/secret/desired.h"

namespace kvsync::outputs {

std::optional<std::set<std::string, std::less<>>> RecordedKeys(const Value& secret,
                                                               const kube::Subject& owner) {
  const Value* record = secret["metadata"]["annotations"].Find(KeysAnnotation(owner));
  if (record == nullptr) return std::nullopt;
  std::set<std::string, std::less<>> keys;
  for (const std::string_view key : Split(record->text(), ',')) {
    if (!key.empty()) keys.emplace(key);
  }
  return keys;
}

api::Versions RecordedObjects(const Value& secret) {
  api::Versions objects;
  for (const Value& annotation : secret["metadata"]["annotations"].children()) {
    if (!annotation.name().starts_with(kVersionsAnnotation)) continue;
    for (const std::string_view source : Split(annotation.text(), ',')) {
      const std::vector<std::string_view> parts = Split(source, '/');
      if (source.ends_with("...")) objects.emplace_back();
      if (parts.size() != 4) continue;
      const auto type = parts[1] == "secrets" ? api::ObjectType::kSecret
                        : parts[1] == "keys"  ? api::ObjectType::kKey
                                              : api::ObjectType::kCertificate;
      objects.push_back({std::string(parts[0]), type, std::string(parts[2])});
    }
  }
  return objects;
}

bool IsDeliveredKey(const Value& secret, const std::string& key) {
  return std::ranges::any_of(secret["metadata"]["managedFields"].children(), [&](const Value& entry) {
    return !OwnerOfManager(entry["manager"].text()).empty() &&
           entry["fieldsV1"]["f:data"].Find("f:" + key) != nullptr;
  });
}

std::string OwnerOfManager(std::string_view manager) {
  constexpr std::string_view kPrefix = "kvsync/";
  return std::string(manager.starts_with(kPrefix) ? manager.substr(kPrefix.size()) : "");
}

std::set<std::string, std::less<>> SupersededManagers(const Value& secret) {
  const std::string our_label = fmt::format("f:{}", api::kManagedLabel);
  std::set<std::string, std::less<>> managers;
  for (const Value& entry : secret["metadata"]["managedFields"].children()) {
    const std::string& name = entry["manager"].text();
    const bool restored = OwnerOfManager(name).empty() &&
                          entry["fieldsV1"]["f:metadata"]["f:labels"].Find(our_label) != nullptr;
    // The External Secrets Operator's two names, and akv2k8s's.
    if (restored || name.starts_with("externalsecrets.external-secrets.io/") || name == "external-secrets" ||
        name == "azure-keyvault-controller") {
      managers.insert(name);
    }
  }
  return managers;
}

std::vector<std::string> AnnotationsWithValues(const Value& secret, const Desired& desired) {
  const auto is_ours = [&](const Value& item) {
    return desired.owns() || desired.data.contains(item.name());
  };
  std::vector<std::string> names;
  for (const char* name : {"kubectl.kubernetes.io/last-applied-configuration", "kapp.k14s.io/original"}) {
    const Value* annotation = secret["metadata"]["annotations"].Find(name);
    if (annotation == nullptr || desired.target().annotations.contains(name)) continue;
    const Result<Value> copy = ParseJson(annotation->text());
    if (!copy || std::ranges::any_of((*copy)["data"].children(), is_ours) ||
        std::ranges::any_of((*copy)["stringData"].children(), is_ours)) {
      names.emplace_back(name);
    }
  }
  return names;
}

std::string ChangesAfterWrite(const Value& secret, const Value& encoded,
                              const std::set<std::string, std::less<>>& removed, UnixSeconds now) {
  auto changes = api::KeyChanges::Parse(secret["metadata"]["annotations"][api::kChangesAnnotation].text());
  for (const Value& wanted : encoded.children()) {
    const Value* live = secret["data"].Find(wanted.name());
    if (live == nullptr) {
      changes.NoteAdded(wanted.name(), now);
    } else if (live->text() != wanted.text()) {
      changes.NoteReplacedOrRemoved(wanted.name(), now);
    }
  }
  for (const std::string& key : removed) changes.NoteReplacedOrRemoved(key, now);
  return changes.Format();
}

bool IsOwnedBy(const Value& metadata, const kube::Subject& owner) {
  return std::ranges::any_of(metadata["ownerReferences"].children(),
                             [&](const Value& reference) { return reference["uid"].text() == owner.uid; });
}

bool HasOtherController(const Value& metadata, const kube::Subject& owner) {
  return std::ranges::any_of(metadata["ownerReferences"].children(), [&](const Value& reference) {
    return reference["controller"].IsTrue() && !ReferenceNames(reference, OwnerName(owner));
  });
}

Value OwnerReference(const Value& metadata, const kube::Subject& owner) {
  Value reference = owner.Reference();
  if (!HasOtherController(metadata, owner)) reference.Add("controller", true);
  if (kube::IsExternal(owner.type)) reference.Add("blockOwnerDeletion", true);
  return reference;
}

bool ReferenceNames(const Value& reference, std::string_view owner_name) {
  return reference["kind"].text() + "/" + reference["name"].text() == owner_name;
}

}  // namespace kvsync::outputs
