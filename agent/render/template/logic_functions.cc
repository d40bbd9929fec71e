#include <algorithm>
#include <array>
#include <compare>

#include "base/text.h"
#include "render/template/functions.h"

namespace kvsync::render::tmpl {
namespace {

Result<std::partial_ordering> Compare(const Datum& a, const Datum& b) {
  if (a.kind() == Kind::kString && b.kind() == Kind::kString) return a.text() <=> b.text();
  if (a.kind() != Kind::kNumber || b.kind() != Kind::kNumber) {
    return InvalidValue("cannot compare {} with {}", a.KindName(), b.KindName());
  }
  const std::optional<int64_t> whole_a = a.AsInt();
  const std::optional<int64_t> whole_b = b.AsInt();
  if (whole_a && whole_b) return *whole_a <=> *whole_b;
  return a.AsDouble() <=> b.AsDouble();
}

Result<bool> Equal(const Datum& a, const Datum& b) {
  if (a.IsNil() || b.IsNil()) return a.IsNil() && b.IsNil();
  if (a.kind() == Kind::kBool && b.kind() == Kind::kBool) return a.IsTrue() == b.IsTrue();
  return Compare(a, b).map([](std::partial_ordering order) { return std::is_eq(order); });
}

Out EqualsAny(const Call& call) {
  for (const Datum& other : call.arguments.subspan(1)) {
    const Result<bool> equal = Equal(call.arguments[0], other);
    if (!equal || *equal) return equal.map(Datum::Bool);
  }
  return Datum::Bool(false);
}

Out Differs(const Call& call) {
  return Equal(call.arguments[0], call.arguments[1]).map([](bool equal) { return Datum::Bool(!equal); });
}

template <bool (*Test)(std::partial_ordering)>
Out Ordered(const Call& call) {
  return Compare(call.arguments[0], call.arguments[1]).map([](auto order) {
    return Datum::Bool(Test(order));
  });
}

// The interpreter stops evaluating the arguments of `and` and `or` at the one that decides.
Out LastArgument(const Call& call) { return call.arguments.back(); }

Out IsEmpty(const Call& call) { return Datum::Bool(!call.arguments[0].IsTrue()); }

Out Default(const Call& call) { return call.arguments[call.arguments[1].IsTrue() ? 1 : 0]; }

Out Coalesce(const Call& call) {
  const auto found = std::ranges::find_if(call.arguments, &Datum::IsTrue);
  if (found != call.arguments.end()) return *found;
  return Datum().MissedBy(call.arguments.empty() ? nullptr : call.arguments.back().missed_by());
}

Out Ternary(const Call& call) {
  const Datum& test = call.arguments[2];
  if (test.kind() != Kind::kBool)
    return InvalidValue("argument 3 is {}, and must be a boolean", test.KindName());
  return call.arguments[test.IsTrue() ? 0 : 1];
}

// The parser allows only a literal here, so the message holds no data.
Out FailWith(const Call& call) { return InvalidValue("{}", Abbreviate(call.Text(0), 300)); }

template <bool Every>
Out Holds(const Call& call) {
  return Datum::Bool(Every ? std::ranges::all_of(call.arguments, &Datum::IsTrue)
                           : std::ranges::any_of(call.arguments, &Datum::IsTrue));
}

// Go has several kinds of whole number, which are one here.
Out KindOf(const Call& call) {
  constexpr std::array<std::string_view, 6> kKinds{"invalid", "bool", "float64", "string", "slice", "map"};
  const Datum& value = call.arguments.back();
  const bool whole = value.kind() == Kind::kNumber && !value.is_float() && value.AsInt();
  const std::string_view kind = whole ? "int" : kKinds[static_cast<size_t>(value.kind())];
  if (call.arguments.size() == 1) return Datum::Text(kind);
  return Datum::Bool(call.Text(0) == kind || (whole && call.Text(0) == "int64"));
}

constexpr auto kLogicFunctions = std::to_array<Function>({
    {"and", "a", LastArgument, 'a', Function::Cost::kLookup, Function::Use::kWhole},
    {"or", "a", LastArgument, 'a', Function::Cost::kLookup, Function::Use::kWhole},
    {"not", "a", IsEmpty, '\0', Function::Cost::kLookup, Function::Use::kPart},
    {"eq", "aa", EqualsAny, 'a'},
    {"ne", "aa", Differs},
    {"lt", "aa", Ordered<std::is_lt>},
    {"le", "aa", Ordered<std::is_lteq>},
    {"gt", "aa", Ordered<std::is_gt>},
    {"ge", "aa", Ordered<std::is_gteq>},
    {"default", "aa", Default, '\0', Function::Cost::kLookup, Function::Use::kWhole},
    {"empty", "a", IsEmpty, '\0', Function::Cost::kLookup, Function::Use::kPart},
    {"coalesce", "", Coalesce, 'a', Function::Cost::kLookup, Function::Use::kWhole},
    {"ternary", "aaa", Ternary, '\0', Function::Cost::kLookup, Function::Use::kWhole},
    {"all", "", Holds<true>, 'a', Function::Cost::kLookup, Function::Use::kPart},
    {"any", "", Holds<false>, 'a', Function::Cost::kLookup, Function::Use::kPart},
    {"kindOf", "a", KindOf, '\0', Function::Cost::kLookup, Function::Use::kPart},
    {"kindIs", "ta", KindOf, '\0', Function::Cost::kLookup, Function::Use::kPart},
    {"deepEqual", "aa",
     [](const Call& call) -> Out { return Datum::Bool(call.arguments[0] == call.arguments[1]); }},
    {"fail", "t", FailWith},
});

}  // namespace

std::span<const Function> LogicFunctions() { return kLogicFunctions; }

}  // namespace kvsync::render::tmpl
