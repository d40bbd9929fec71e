#include "render/metadata.h"

#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "render/template/go_formats.h"

namespace kvsync::render {
namespace {

// For `extract`, a tag that is a JSON object of texts counts as a tag for each of those.
StringMap TagsOf(const api::Entry& entry, const api::VaultObject& object) {
  const bool split = entry.kind == api::Entry::Kind::kExtract;
  const std::string prefix = split ? entry.object_name + "_" : "";
  StringMap tags;
  for (const auto& [name, text] : object.tags) {
    const Value json = split ? ParseJson(text).value_or(Value()) : Value();
    if (!json.IsObject() || !std::ranges::all_of(json.children(), [](const Value& each) {
          return each.IsString() || each.IsNull();
        })) {
      tags[prefix + name] = text;
      continue;
    }
    for (const Value& member : json.children())
      tags[fmt::format("{}{}_{}", prefix, name, member.name())] = member.text();
  }
  for (const auto& [name, time] : {std::pair{"created", object.created},
                                   {"updated", object.updated},
                                   {"expires", object.expires.value_or(0)},
                                   {"notBefore", object.not_before.value_or(0)}}) {
    if (time != 0) tags[fmt::format("{}attribute.{}", prefix, name)] = FormatTimestamp(time);
  }
  return tags;
}

// `property` is a tag, or a tag and a path within it.
Result<std::optional<SecretBytes>> SelectTag(const api::Entry& entry, const StringMap& tags,
                                             const std::string& property, RewriteLimit& limit) {
  const size_t end = tags.contains(property) ? property.size() : property.find('.');
  const auto tag = tags.find(property.substr(0, end));
  if (tag == tags.end() && entry.optional && entry.dialect == api::Dialect::kNative) return std::nullopt;
  if (tag == tags.end())
    return InvalidValue(R"(it has no tag "{}"; correct the name)", Abbreviate(entry.property, 100));
  api::Entry within = entry;
  within.property = end < property.size() ? property.substr(end + 1) : "";
  return SelectValue(within, SecretBytes(tag->second), limit);
}

}  // namespace

Result<std::vector<Member>> ReadMetadata(const api::Entry& entry, const api::VaultObject& object,
                                         RewriteLimit& limit) {
  const StringMap tags = TagsOf(entry, object);
  const bool extract = entry.kind == api::Entry::Kind::kExtract;
  std::vector<Member> members;
  if (!entry.property.empty()) {
    const std::string property =
        extract ? fmt::format("{}_{}", entry.object_name, entry.property) : entry.property;
    if (const auto value = KVSYNC_UNWRAP(SelectTag(entry, tags, property, limit)))
      members.push_back({extract ? property : entry.key, *value, "this entry"});
  } else if (extract) {
    for (const auto& [name, text] : tags) {
      const std::string origin = "the tag " + name;
      members.push_back(
          {name, KVSYNC_UNWRAP(Within(origin, Decode(entry.decode, SecretBytes(text)))), origin});
    }
  } else {
    const tmpl::Datum json =
        KVSYNC_UNWRAP(tmpl::ToGoJson(tmpl::Datum::FromValue(Value::FromMap(tags), false), true));
    members.push_back({entry.key, KVSYNC_UNWRAP(Decode(entry.decode, json.bytes())), "this entry"});
  }
  return members;
}

}  // namespace kvsync::render
