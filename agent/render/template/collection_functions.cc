#include <algorithm>
#include <array>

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
  for (const auto& [name, member] : call.arguments[0].members()) names.push_back(Datum::Text(name));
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

Out List(const Call& call) { return Datum::FromList({call.arguments.begin(), call.arguments.end()}); }

template <bool Last>
Out End(const Call& call) {
  const Datum::List& items = call.arguments[0].items();
  return items.empty() ? call.Missing(Datum()) : items[Last ? items.size() - 1 : 0];
}

Out SortAlpha(const Call& call) {
  Datum::List items;
  for (const Datum& item : call.arguments[0].items()) {
    if (!item.IsNil()) items.push_back(Datum::Text(item.Printed()));
  }
  std::ranges::sort(items, {}, &Datum::text);
  return Datum::FromList(std::move(items));
}

constexpr auto kCollectionFunctions = std::to_array<Function>({
    {"len", "a", Length, '\0', Function::Cost::kLookup, Function::Use::kPart},
    {"index", "p", Index, 'a', Function::Cost::kLookup, Function::Use::kPart},
    {"get", "mt", Get, '\0', Function::Cost::kLookup, Function::Use::kPart},
    {"hasKey", "mt", HasKey, '\0', Function::Cost::kLookup, Function::Use::kPart},
    {"first", "l", End<false>, '\0', Function::Cost::kLookup, Function::Use::kPart},
    {"last", "l", End<true>, '\0', Function::Cost::kLookup, Function::Use::kPart},
    {"keys", "m", Keys, '\0', Function::Cost::kSize, Function::Use::kPart},
    {"dict", "", Dict, 'a', Function::Cost::kSize, Function::Use::kWhole},
    {"list", "", List, 'a', Function::Cost::kSize, Function::Use::kWhole},
    {"sortAlpha", "l", SortAlpha},
});

}  // namespace

std::span<const Function> CollectionFunctions() { return kCollectionFunctions; }

}  // namespace kvsync::render::tmpl
