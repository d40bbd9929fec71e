#include <algorithm>
#include <array>
#include <bit>
#include <functional>

#include "render/template/functions.h"

namespace kvsync::render::tmpl {
namespace {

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

Out ToStrings(const Call& call) {
  const Datum& given = call.arguments[0];
  Datum::List items;
  for (const Datum& item : given.kind() == Kind::kArray ? std::span(given.items()) : call.arguments) {
    if (!item.IsNil()) items.push_back(Datum::Text(item.Printed()));
  }
  return Datum::FromList(std::move(items));
}

// Gives the first argument as `change` leaves it.
template <void (*Change)(Datum::List&, const Call&)>
Out Edited(const Call& call) {
  Datum::List items = call.arguments[0].items();
  Change(items, call);
  return Datum::FromList(std::move(items));
}

void PushBack(Datum::List& items, const Call& call) { items.push_back(call.arguments[1]); }
void PushFront(Datum::List& items, const Call& call) { items.insert(items.begin(), call.arguments[1]); }
void DropFirst(Datum::List& items, const Call&) {
  items.erase(items.begin(), items.begin() + (items.empty() ? 0 : 1));
}
void DropLast(Datum::List& items, const Call&) { items.resize(items.empty() ? 0 : items.size() - 1); }
void Reverse(Datum::List& items, const Call&) { std::ranges::reverse(items); }
void DropEmpty(Datum::List& items, const Call&) { std::erase_if(items, std::not_fn(&Datum::IsTrue)); }

void Concatenate(Datum::List& items, const Call& call) {
  for (const Datum& list : call.arguments.subspan(1))
    items.insert(items.end(), list.items().begin(), list.items().end());
}

// Finds equal values without comparing each with all others.
class DatumSet {
 public:
  // Whether it is new.
  bool Add(const Datum& value) {
    if (Has(value)) return false;
    values_.emplace(HashOfDatum(value), value);
    return true;
  }

  bool Has(const Datum& value) const {
    const auto [first, end] = values_.equal_range(HashOfDatum(value));
    return std::any_of(first, end, [&value](const auto& each) { return each.second == value; });
  }

 private:
  static size_t HashOfDatum(const Datum& value) {
    const std::hash<std::string_view> of_text;
    size_t hash = of_text(value.text()) + static_cast<size_t>(value.kind());
    const auto add = [&hash](size_t part) { hash = std::rotl(hash, 23) * 1'000'003 + part; };
    for (const Datum& item : value.items()) add(HashOfDatum(item));
    for (const auto& [name, member] : value.members()) add(of_text(name) ^ HashOfDatum(member));
    return hash;
  }

  std::multimap<size_t, Datum> values_;
};

void DropRepeats(Datum::List& items, const Call&) {
  DatumSet seen;
  std::erase_if(items, [&seen](const Datum& item) { return !seen.Add(item); });
}

void DropGiven(Datum::List& items, const Call& call) {
  DatumSet unwanted;
  for (const Datum& value : call.arguments.subspan(1)) unwanted.Add(value);
  std::erase_if(items, [&unwanted](const Datum& item) { return unwanted.Has(item); });
}

Out HasItem(const Call& call) {
  const Datum& list = call.arguments[1];
  if (!list.IsNil() && list.kind() != Kind::kArray)
    return InvalidValue("argument 2 is {}, and must be a list", list.KindName());
  return Datum::Bool(std::ranges::count(list.items(), call.arguments[0]) > 0);
}

Out Slice(const Call& call) {
  const Datum& whole = call.arguments[0];
  if (whole.kind() != Kind::kArray && whole.kind() != Kind::kString)
    return InvalidValue("cannot slice {}", whole.KindName());
  const int64_t size = std::ssize(whole.items()) + std::ssize(whole.text());
  const int64_t begin = call.arguments.size() > 1 ? KVSYNC_UNWRAP(WholeNumber(call, call.arguments[1])) : 0;
  const int64_t end = call.arguments.size() > 2 ? KVSYNC_UNWRAP(WholeNumber(call, call.arguments[2])) : size;
  if (size == 0) return whole;
  if (begin < 0 || begin > end || end > size) return InvalidValue("the positions lie outside it");
  if (whole.kind() == Kind::kString) return Datum::Text(whole.text().substr(begin, end - begin));
  return Datum::FromList({whole.items().begin() + begin, whole.items().begin() + end});
}

Out Chunks(const Call& call) {
  if (call.Int(0) < 1) return InvalidValue("the size must be 1 or more");
  Datum::List chunks;
  for (std::span rest(call.arguments[1].items()); !rest.empty();) {
    const std::span chunk = rest.first(std::min<size_t>(call.Int(0), rest.size()));
    chunks.push_back(Datum::FromList({chunk.begin(), chunk.end()}));
    rest = rest.subspan(chunk.size());
  }
  return Datum::FromList(std::move(chunks));
}

// These hand their items on as they are.
constexpr Function Rearranging(std::string_view name, std::string_view parameters, Out (*run)(const Call&),
                               char rest = '\0') {
  return {name, parameters, run, rest, Function::Cost::kSize, Function::Use::kPart};
}

constexpr auto kListFunctions = std::to_array<Function>({
    {"list", "", List, 'a', Function::Cost::kSize, Function::Use::kWhole},
    {"tuple", "", List, 'a', Function::Cost::kSize, Function::Use::kWhole},
    {"first", "l", End<false>, '\0', Function::Cost::kLookup, Function::Use::kPart},
    {"last", "l", End<true>, '\0', Function::Cost::kLookup, Function::Use::kPart},
    {"append", "la", Edited<PushBack>, '\0', Function::Cost::kSize, Function::Use::kWhole},
    {"push", "la", Edited<PushBack>, '\0', Function::Cost::kSize, Function::Use::kWhole},
    {"prepend", "la", Edited<PushFront>, '\0', Function::Cost::kSize, Function::Use::kWhole},
    Rearranging("rest", "l", Edited<DropFirst>),
    Rearranging("initial", "l", Edited<DropLast>),
    Rearranging("reverse", "l", Edited<Reverse>),
    Rearranging("compact", "l", Edited<DropEmpty>),
    Rearranging("uniq", "l", Edited<DropRepeats>),
    Rearranging("without", "l", Edited<DropGiven>, 'a'),
    Rearranging("concat", "l", Edited<Concatenate>, 'l'),
    Rearranging("slice", "p", Slice, 'p'),
    Rearranging("chunk", "il", Chunks),
    {"has", "aa", HasItem},
    {"toStrings", "a", ToStrings},
    {"sortAlpha", "l", SortAlpha},
});

}  // namespace

std::span<const Function> ListFunctions() { return kListFunctions; }

}  // namespace kvsync::render::tmpl
