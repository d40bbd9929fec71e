#include "api/revision.h"

#include "api/suspension.h"
#include "base/digest.h"

namespace kvsync::api {

std::string Revision(const std::string& uid, int64_t generation, const Versions& versions) {
  Digest digest;
  digest.Add(uid).Add(std::to_string(generation));
  for (const ObjectVersion& object : versions) digest.Add(object.vault).Add(object.name).Add(object.version);
  return digest.Sha256().substr(0, 15);
}

Value VersionsToValue(const Versions& versions) {
  Value objects = Value::Array();
  for (const ObjectVersion& object : versions) {
    Value value = Value::Object({{"vault", object.vault},
                                 {"type", TypeName(object.type)},
                                 {"name", object.name},
                                 {"version", object.version},
                                 {"created", FormatTimestamp(object.created)}});
    if (object.pinned) value.Add("pinned", true);
    if (object.track != Track::kLatest) value.Add("selected", kTrackNames[static_cast<size_t>(object.track)]);
    objects.Push(std::move(value));
  }
  return objects;
}

Versions VersionsFromValue(const Value& objects) {
  Versions versions;
  for (const Value& object : objects.children()) {
    versions.push_back({.vault = object["vault"].text(),
                        .name = object["name"].text(),
                        .pinned = object["pinned"].IsTrue(),
                        .track = TrackCalled(object["selected"].text()),
                        .version = object["version"].text(),
                        .created = ParseTimestamp(object["created"].text()).value_or(0)});
    for (const ObjectType type : {ObjectType::kCertificate, ObjectType::kKey}) {
      if (object["type"].text() == TypeName(type)) versions.back().type = type;
    }
  }
  return Normalized(std::move(versions));
}

Value TemplatesToValue(const TemplateTexts* texts) {
  constexpr size_t kMaxBytes = size_t{256} << 10;
  if (texts == nullptr) return {};
  Value kept = Value::Object();
  size_t size = 0;
  for (const auto& [source, text] : *texts) {
    if (source.starts_with(kConfigMapPrefix) && (size += text.size()) <= kMaxBytes)
      kept.Add(source, text.Reveal());
  }
  return kept.children().empty() ? Value() : kept;
}

std::shared_ptr<const TemplateTexts> TemplatesFromValue(const Value& texts) {
  if (texts.children().empty()) return nullptr;
  auto parsed = std::make_shared<TemplateTexts>();
  for (const Value& text : texts.children()) parsed->emplace(text.name(), text.text());
  return parsed;
}

std::optional<Versions> DeliveredVersions(const Value& resource) {
  const Value& metadata = resource["metadata"];
  Versions versions = VersionsFromValue(resource["status"]["objects"]);
  const std::string revision =
      Revision(metadata["uid"].text(), metadata["generation"].AsInt().value_or(0), versions);
  if (resource["status"]["revision"].text() == revision) return versions;
  const std::string& digest = resource["status"]["specDigest"].text();
  const bool stands = !digest.empty() && (IsSuspended(resource) || digest == SpecDigest(SpecText(resource)));
  return stands ? std::optional(versions) : std::nullopt;
}

const Value& ConditionOf(const Value& status, std::string_view type) {
  static const Value kNone;
  for (const Value& condition : status["conditions"].children()) {
    if (condition["type"].text() == type) return condition;
  }
  return kNone;
}

}  // namespace kvsync::api
