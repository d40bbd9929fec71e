#include "render/merge.h"

#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "render/go_float.h"
#include "render/template/go_formats.h"

namespace kvsync::render {
namespace {

using tmpl::Datum;

Result<SecretBytes> BytesOfMerged(const Datum& value) {
  if (value.kind() == Datum::Kind::kNumber) return SecretBytes(GoDecimal(value.AsDouble()));
  if (value.kind() < Datum::Kind::kArray) return value.bytes();
  return KVSYNC_UNWRAP(tmpl::ToGoJson(value, true)).bytes();
}

}  // namespace

Result<std::vector<Member>> MergeMembers(const api::KeyRules::Merge& rule, std::vector<Member> members) {
  if (members.empty()) return members;
  for (const std::string& name : rule.last) {
    if (!rule.optional && std::ranges::count(members, name, &Member::name) == 0)
      return InvalidValue(R"(there is no "{}" to merge last)", Abbreviate(name, 253));
  }
  std::ranges::sort(members, {}, [&rule](const Member& member) {
    return std::pair(std::find(rule.last.rbegin(), rule.last.rend(), member.name).base(), member.name);
  });

  Datum::Map merged;
  StringMap origins;
  for (const Member& member : members) {
    const Result<Value> json = ParseJson(member.value.Reveal());
    if (!json || !json->IsObject())
      return InvalidValue("{} is not a JSON object, so it cannot be merged", member.origin);
    for (const Value& child : json->children()) {
      std::string& origin = origins[child.name()];
      if (!origin.empty() && !rule.overwrite)
        return InvalidValue("{} and {} have a member of the same name", origin, member.origin);
      origin = member.origin;
      merged[child.name()] = Datum::FromValue(child, true);
    }
  }

  if (!rule.into.empty()) {
    std::erase_if(members, [&rule](const Member& member) { return member.name == rule.into; });
    const Datum json = KVSYNC_UNWRAP(tmpl::ToGoJson(Datum::FromMap(std::move(merged)), false));
    members.push_back({rule.into, json.bytes(), "the merged object"});
    return members;
  }
  members.clear();
  for (const auto& [name, value] : merged)
    members.push_back({name, KVSYNC_UNWRAP(BytesOfMerged(value)), "a member of " + origins[name]});
  return members;
}

}  // namespace kvsync::render
