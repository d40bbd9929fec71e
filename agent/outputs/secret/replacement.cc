#include "outputs/secret/replacement.h"

#include "base/encoding.h"
#include "base/text.h"

namespace kvsync::outputs {
namespace {

// Reads the resource's versions annotation, whose items are VAULT/COLLECTION/NAME/VERSION.
std::shared_ptr<const api::Versions> AnnotatedVersions(const kube::Subject& owner, const Desired& desired,
                                                       const Value& live) {
  const Value* annotation =
      live["metadata"]["annotations"].Find(desired.owns() ? kVersionsAnnotation : VersionsAnnotation(owner));
  if (annotation == nullptr) return nullptr;
  api::Versions versions;
  for (const std::string_view item : Split(annotation->text(), ',')) {
    const std::vector<std::string_view> parts = Split(item, '/');
    // A long list is cut short.
    if (parts.size() != 4 || item.ends_with("...")) continue;
    versions.push_back({.vault = std::string(parts[0]),
                        .type = parts[1] == "keys"           ? api::ObjectType::kKey
                                : parts[1] == "certificates" ? api::ObjectType::kCertificate
                                                             : api::ObjectType::kSecret,
                        .name = std::string(parts[2]),
                        .version = std::string(parts[3])});
  }
  return std::make_shared<const api::Versions>(api::Normalized(std::move(versions)));
}

// The Secret as it will be once every resource that merges into it has written. Two that each hold half of a
// key pair would otherwise wait for each other.
api::NamedBytes AfterMerging(const Case& facts, const api::NamedBytes& others) {
  api::NamedBytes merged = facts.desired.data;
  for (const Peer& peer : facts.peers) {
    if (peer.held && peer.desired != nullptr)
      merged.insert(peer.desired->data.begin(), peer.desired->data.end());
  }
  merged.insert(others.begin(), others.end());
  return merged;
}

}  // namespace

Result<> CheckReplacement(const Case& facts, const std::set<std::string, std::less<>>& surplus) {
  const Desired& desired = facts.desired;
  gate::Content last{.type = facts.live["type"].text(),
                     .versions = AnnotatedVersions(facts.owner, desired, facts.live)};
  api::NamedBytes others;
  for (const Value& member : facts.live["data"].children()) {
    const bool ours = desired.data.contains(member.name()) || surplus.contains(member.name());
    (ours ? last.data : others).emplace(member.name(), Base64Decode(member.text()).value_or(""));
  }
  const gate::Content next =
      desired.doubtful
          ? *desired.doubtful
          : gate::Content{.data = desired.data, .versions = desired.versions, .may_be_empty = true};
  KVSYNC_TRY(gate::MayReplace(next, last, facts.now));
  if (desired.owns()) return {};

  // The resource's own keys have passed. What remains is whether they go with the others.
  last.data.insert(others.begin(), others.end());
  return gate::StaysUsable({.type = last.type, .data = AfterMerging(facts, others)}, last);
}

void NoteWrite(gate::Replaced& replaced, const kube::Subject& owner, const Desired& desired,
               const Value& before, const Value& after) {
  if (!replaced.versions) replaced.versions = AnnotatedVersions(owner, desired, before);
  for (const Value& member : before["data"].children()) {
    const Value* now = after["data"].Find(member.name());
    if (now == nullptr) replaced.removed_keys.push_back(member.name());
    replaced.changed_values |= now != nullptr && now->text() != member.text();
    if (now == nullptr || now->text() != member.text()) replaced.changed_keys.push_back(member.name());
  }
  for (const Value& member : after["data"].children()) {
    if (before["data"].Find(member.name()) == nullptr) replaced.changed_keys.push_back(member.name());
  }
}

}  // namespace kvsync::outputs
