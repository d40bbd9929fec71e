#include <algorithm>
#include <array>
#include <set>

#include "render/template/functions.h"

namespace kvsync::render::tmpl {
namespace {

Out Length(const Call& call) {
  const Datum& of = call.arguments[0];
  if (of.kind() < Kind::kString) return InvalidValue("{} has no length", of.KindName());
  return Datum::Int(static_cast<int64_t>(of.text().size() + of.items().size() + of.members().size()));
}

Out Element(const Call& call, const Datum& of, const Datum& key) {
  if (of.kind() == Kind::kObject && key.kind() == Kind::kString) {
    if (const Datum* member = of.Find(key.text())) return *member;
    return call.Missing(of.text_only() ? Datum::Text(SecretBytes()) : Datum());
  }
  if (const int64_t at = key.AsInt().value_or(-1);
      of.kind() == Kind::kString && key.kind() == Kind::kNumber && at >= 0 && at < std::ssize(of.text()))
    return Datum::Int(static_cast<unsigned char>(of.text()[at]));
  if (of.kind() != Kind::kArray || key.kind() != Kind::kNumber) {
    return InvalidValue("cannot index {} with {}", of.KindName(), key.KindName());
  }
  const int64_t position = key.AsInt().value_or(-1);
  if (position < 0 || position >= std::ssize(of.items()))
    return InvalidValue("the list has no such position");
  return of.items()[position];
}

Out Index(const Call& call) {
  Out found = call.arguments[0];
  for (size_t i = 1; found && i < call.arguments.size(); ++i) {
    const Command* missed_by = found->missed_by();
    found = Element(call, *found, call.arguments[i]);
    if (found) found = found->MissedBy(missed_by);
  }
  return found;
}

Out Get(const Call& call) {
  const Datum* member = call.arguments[0].Find(call.Text(1));
  return member == nullptr ? call.Missing(Datum::Text(SecretBytes())) : *member;
}

Out HasKey(const Call& call) { return Datum::Bool(call.arguments[0].Find(call.Text(1)) != nullptr); }

Out Keys(const Call& call) {
  Datum::List names;
  for (const Datum& map : call.arguments) {
    for (const auto& [name, member] : map.members()) names.push_back(Datum::Text(name));
  }
  return Datum::FromList(std::move(names));
}

Out Dict(const Call& call) {
  if (call.arguments.size() % 2 != 0) return InvalidValue("each name needs a value");
  Datum::Map members;
  const Command* missed_by = nullptr;
  for (size_t i = 0; i < call.arguments.size(); i += 2) {
    members[std::string(call.arguments[i].Printed().Reveal())] = call.arguments[i + 1];
    if (missed_by == nullptr) missed_by = call.arguments[i].any_missed_by();
  }
  return Datum::FromMap(std::move(members)).MissedBy(missed_by);
}

Result<> MayInsert(const Call& call, const Datum& into, const Datum& value) {
  if (into.text_only())
    return InvalidValue("the fetched keys cannot be changed; copy them first, with `merge (dict) .`");
  // Even an empty map counts, since the next one can be put into it.
  if (value.kind() < Kind::kArray || (call.allowance.inserted_depth -= value.Measure().depth + 1) >= 0)
    return {};
  return InvalidValue("too many lists and maps are put into maps; simplify the templates");
}

bool Contains(const Datum& value, const Datum& map) {
  if (&value.members() == &map.members()) return true;
  return std::ranges::any_of(value.items(), [&map](const Datum& item) { return Contains(item, map); }) ||
         std::ranges::any_of(value.members(),
                             [&map](const auto& member) { return Contains(member.second, map); });
}

// It is a lookup as far as the map goes, so that filling one in a loop costs no more than its content.
Out Set(const Call& call) {
  const Datum& map = call.arguments[0];
  const Datum& value = call.arguments[2];
  const Datum::Extent extent = value.Measure();
  call.allowance.matching.left -= static_cast<int64_t>(extent.weight);
  if (extent.weight > kMaxWeight || extent.depth > kMaxDataDepth || call.allowance.matching.exhausted())
    return TooLarge();
  if (Contains(value, map)) return InvalidValue("a map cannot hold itself");
  KVSYNC_TRY(MayInsert(call, map, value));
  map.MutableMembers()[std::string(call.Text(1))] = value;
  return map;
}

Out Unset(const Call& call) {
  KVSYNC_TRY(MayInsert(call, call.arguments[0], {}));
  call.arguments[0].MutableMembers().erase(std::string(call.Text(1)));
  return call.arguments[0];
}

// `from` is a copy that nothing else holds.
void MergeInto(const Datum& into, const Datum& from, bool overwrite) {
  for (const auto& [name, value] : from.members()) {
    if (value.IsNil() && !overwrite) continue;
    Datum& own = into.MutableMembers()[name];
    if (own.kind() == Kind::kObject && value.kind() == Kind::kObject && !own.text_only()) {
      MergeInto(own, value, overwrite);
    } else if (overwrite || !own.IsTrue()) {
      own = value;
    }
  }
}

template <bool Overwrite>
Out Merge(const Call& call) {
  // All are copied first, since one may be a part of the target.
  Datum::List copies;
  for (const Datum& from : call.arguments.subspan(1)) {
    KVSYNC_TRY(MayInsert(call, call.arguments[0], from));
    copies.push_back(from.DeepCopy());
  }
  for (const Datum& from : copies) MergeInto(call.arguments[0], from, Overwrite);
  return call.arguments[0];
}

template <bool Keeps>
Out Filtered(const Call& call) {
  std::set<std::string_view> names;
  for (const Datum& name : call.arguments.subspan(1)) names.insert(name.text());
  Datum::Map members = call.arguments[0].members();
  std::erase_if(members, [&names](const auto& member) { return names.contains(member.first) != Keeps; });
  return Datum::FromMap(std::move(members));
}

Out Values(const Call& call) {
  Datum::List values;
  for (const auto& [name, member] : call.arguments[0].members()) values.push_back(member);
  return Datum::FromList(std::move(values));
}

Out Pluck(const Call& call) {
  Datum::List values;
  for (const Datum& map : call.arguments.subspan(1)) {
    if (const Datum* member = map.Find(call.Text(0))) values.push_back(*member);
  }
  return Datum::FromList(std::move(values));
}

// Its arguments are the names, a default, and the map.
Out Dig(const Call& call) {
  const Datum* found = &call.arguments.back();
  for (const Datum& name : call.arguments.first(call.arguments.size() - 2)) {
    if (found->kind() != Kind::kObject) return InvalidValue("the path leads into {}", found->KindName());
    found = found->Find(name.text());
    if (found == nullptr) return call.arguments[call.arguments.size() - 2];
  }
  return *found;
}

constexpr auto kCollectionFunctions = std::to_array<Function>({
    {"len", "a", Length, '\0', Function::Cost::kLookup, Function::Use::kPart},
    {"index", "p", Index, 'a', Function::Cost::kLookup, Function::Use::kPart},
    {"get", "mt", Get, '\0', Function::Cost::kLookup, Function::Use::kPart},
    {"hasKey", "mt", HasKey, '\0', Function::Cost::kLookup, Function::Use::kPart},
    {"keys", "m", Keys, 'm', Function::Cost::kSize, Function::Use::kPart},
    {"dict", "", Dict, 'a', Function::Cost::kSize, Function::Use::kWhole},
    {"set", "mta", Set, '\0', Function::Cost::kLookup, Function::Use::kWhole},
    {"unset", "mt", Unset, '\0', Function::Cost::kLookup, Function::Use::kWhole},
    {"merge", "m", Merge<false>, 'm', Function::Cost::kSize, Function::Use::kWhole},
    {"mergeOverwrite", "m", Merge<true>, 'm', Function::Cost::kSize, Function::Use::kWhole},
    {"pick", "m", Filtered<true>, 't', Function::Cost::kSize, Function::Use::kPart},
    {"omit", "m", Filtered<false>, 't', Function::Cost::kSize, Function::Use::kPart},
    {"values", "m", Values, '\0', Function::Cost::kSize, Function::Use::kPart},
    {"pluck", "t", Pluck, 'm', Function::Cost::kSize, Function::Use::kPart},
    {"dig", "taa", Dig, 'a', Function::Cost::kLookup, Function::Use::kWhole},
    {"deepCopy", "p", [](const Call& call) -> Out { return call.arguments[0].DeepCopy(); }, '\0',
     Function::Cost::kSize, Function::Use::kWhole},
});

}  // namespace

std::span<const Function> CollectionFunctions() { return kCollectionFunctions; }

}  // namespace kvsync::render::tmpl
