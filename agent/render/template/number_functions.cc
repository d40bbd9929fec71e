#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "render/template/caps.h"
#include "render/template/functions.h"

namespace kvsync::render::tmpl {
namespace {

// Go wraps around, which would put a wrong number into the data.
Failure Overflow() { return InvalidValue("the result does not fit in 64 bits"); }

using Operation = Result<int64_t> (*)(int64_t, int64_t);

Result<int64_t> Sum(int64_t a, int64_t b) {
  return __builtin_add_overflow(a, b, &a) ? Overflow() : Result<int64_t>(a);
}
Result<int64_t> Difference(int64_t a, int64_t b) {
  return __builtin_sub_overflow(a, b, &a) ? Overflow() : Result<int64_t>(a);
}
Result<int64_t> Product(int64_t a, int64_t b) {
  return __builtin_mul_overflow(a, b, &a) ? Overflow() : Result<int64_t>(a);
}
Result<int64_t> Larger(int64_t a, int64_t b) { return std::max(a, b); }
Result<int64_t> Smaller(int64_t a, int64_t b) { return std::min(a, b); }

template <bool Remainder>
Result<int64_t> Divided(int64_t a, int64_t b) {
  if (b == 0) return InvalidValue("the divisor is zero");
  if (b == -1) return Remainder ? Result<int64_t>(0) : Difference(0, a);
  return Remainder ? a % b : a / b;
}

template <Operation Combine>
Out Folded(const Call& call) {
  if (call.arguments.empty()) return Datum::Int(0);
  int64_t result = KVSYNC_UNWRAP(WholeNumber(call, call.arguments[0]));
  for (const Datum& value : call.arguments.subspan(1)) {
    const int64_t next = KVSYNC_UNWRAP(WholeNumber(call, value));
    result = KVSYNC_UNWRAP(Combine(result, next));
  }
  return Datum::Int(result);
}

Out AddOne(const Call& call) {
  return WholeNumber(call, call.arguments[0])
      .and_then([](int64_t number) { return Sum(number, 1); })
      .map(Datum::Int);
}

template <bool Octal>
Out Spelled(const Call& call) {
  int64_t number = 0;
  if (Octal ? RE2::FullMatch(call.Text(0), R"(([-+]?[0-7]+))", RE2::Octal(&number))
            : RE2::FullMatch(call.Text(0), R"(([-+]?\d+))", &number))
    return Datum::Int(number);
  return InvalidValue("the argument does not spell a whole number");
}

Result<double> RealNumber(const Datum& value) {
  static const RE2 kDecimal(R"(([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?))");
  double number = 0;
  if (RE2::FullMatch(value.text(), kDecimal, &number) && std::isfinite(number)) return number;
  return InvalidValue("an argument does not spell a number");
}

template <double (*Change)(double)>
Out Real(const Call& call) {
  return RealNumber(call.arguments[0]).map([](double number) { return Datum::Float(Change(number)); });
}

double Same(double number) { return number; }
double Down(double number) { return std::floor(number); }
double Up(double number) { return std::ceil(number); }

template <bool Largest>
Out Extreme(const Call& call) {
  std::vector<double> numbers;
  numbers.reserve(call.arguments.size());
  for (const Datum& value : call.arguments) numbers.push_back(KVSYNC_UNWRAP(RealNumber(value)));
  return Datum::Float(Largest ? std::ranges::max(numbers) : std::ranges::min(numbers));
}

// The third argument, if any, is the fraction from which it rounds up.
Out Rounded(const Call& call) {
  const double scale = std::pow(10, call.Int(1));
  const double scaled = KVSYNC_UNWRAP(RealNumber(call.arguments[0])) * scale;
  const double threshold = call.arguments.size() > 2 ? KVSYNC_UNWRAP(RealNumber(call.arguments[2])) : 0.5;
  const double rounded =
      (scaled - std::trunc(scaled) >= threshold ? std::ceil(scaled) : std::floor(scaled)) / scale;
  return std::isfinite(rounded) ? Out(Datum::Float(rounded)) : Overflow();
}

// Empty if the step leads away from the end.
Out Series(int64_t from, int64_t to, int64_t step, bool inclusive) {
  Datum::List numbers;
  const bool rises = to >= from;
  for (Result<int64_t> at = from; at && step != 0 && (step > 0) == rises; at = Sum(*at, step)) {
    if (*at == to ? !inclusive : (*at > to) == rises) break;
    if (numbers.size() > kMaxWeight / Datum::kOverhead) return TooLarge();
    numbers.push_back(Datum::Int(*at));
  }
  return Datum::FromList(std::move(numbers));
}

// As the command seq: the last; the first and the last; or the first, a step and the last.
Out Sequence(const Call& call) {
  const size_t count = call.arguments.size();
  if (count > 3) return InvalidValue("it takes at most three numbers");
  const int64_t first = count > 1 ? call.Int(0) : 1;
  const int64_t last = call.Int(count - 1);
  const Datum numbers = KVSYNC_UNWRAP(Series(first, last,
                                             count == 3     ? call.Int(1)
                                             : last < first ? -1
                                                            : 1,
                                             true));
  const SecretBytes bracketed = numbers.Printed();
  return Datum::Text(bracketed.Reveal().substr(1, bracketed.size() - 2));
}

constexpr auto kNumberFunctions = std::to_array<Function>({
    {"int", "p", Folded<Sum>},
    {"int64", "p", Folded<Sum>},
    {"atoi", "t", Spelled<false>},
    {"toDecimal", "p", Spelled<true>},
    {"add", "", Folded<Sum>, 'p'},
    {"add1", "p", AddOne},
    {"sub", "pp", Folded<Difference>},
    {"mul", "p", Folded<Product>, 'p'},
    {"div", "pp", Folded<Divided<false>>},
    {"mod", "pp", Folded<Divided<true>>},
    {"max", "p", Folded<Larger>, 'p'},
    {"biggest", "p", Folded<Larger>, 'p'},
    {"min", "p", Folded<Smaller>, 'p'},
    {"until", "i", [](const Call& call) { return Series(0, call.Int(0), call.Int(0) < 0 ? -1 : 1, false); }},
    {"untilStep", "iii",
     [](const Call& call) { return Series(call.Int(0), call.Int(1), call.Int(2), false); }},
    {"seq", "i", Sequence, 'i'},
    {"float64", "p", Real<Same>},
    {"floor", "p", Real<Down>},
    {"ceil", "p", Real<Up>},
    {"round", "pi", Rounded, 'p'},
    {"maxf", "p", Extreme<true>, 'p'},
    {"minf", "p", Extreme<false>, 'p'},
});

}  // namespace

Result<int64_t> WholeNumber(const Call& call, const Datum& value) {
  static const RE2 kWhole(R"(([-+]?\w+)(?:\.\d*)?)");
  if (value.kind() == Kind::kBool) return value.IsTrue() ? 1 : 0;
  int64_t number = 0;
  // Sprig takes a leading zero for octal.
  const bool parsed = call.dialect == api::Dialect::kExternalSecrets
                          ? RE2::FullMatch(value.text(), kWhole, RE2::CRadix(&number))
                          : RE2::FullMatch(value.text(), kWhole, &number);
  if (parsed) return number;
  return InvalidValue("an argument does not spell a whole number");
}

std::span<const Function> NumberFunctions() { return kNumberFunctions; }

}  // namespace kvsync::render::tmpl
