#include <re2/re2.h>

#include <cmath>

#include "base/encoding.h"
#include "base/text.h"
#include "render/template/caps.h"
#include "render/template/functions.h"
#include "render/template/unicode.h"

namespace kvsync::render::tmpl {
namespace {

struct Directive {
  bool Has(char flag) const { return flags.find(flag) != std::string::npos; }

  std::string flags;
  size_t width = 0;
  std::optional<size_t> precision;
  char verb = '\0';
};

// Zero padding goes between the two.
struct Field {
  std::string sign;
  std::string body;
  bool zero_padded = false;
};

std::string Sign(const Directive& directive, bool negative) {
  return negative ? "-" : directive.Has('+') ? "+" : directive.Has(' ') ? " " : "";
}

std::optional<Field> FormatText(const Directive& directive, std::string_view text) {
  const bool hex = directive.verb == 'x' || directive.verb == 'X';
  if (directive.precision && hex) {
    text = text.substr(0, *directive.precision);
  } else if (directive.precision) {
    std::string_view rest = text;
    for (size_t i = 0; i < *directive.precision && !rest.empty(); ++i) TakeRune(rest);
    text.remove_suffix(rest.size());
  }
  Field field{.zero_padded = directive.Has('0')};
  if (directive.verb == 's' || directive.verb == 'v') {
    field.body = text;
  } else if (directive.verb == 'q' && !directive.Has('+')) {
    field.body = Quote(text);
  } else if (hex && !directive.Has(' ')) {
    field.body = directive.verb == 'x' ? HexEncode(text) : Upper(HexEncode(text));
  } else {
    return std::nullopt;
  }
  return field;
}

std::optional<Field> FormatNumber(const Directive& directive, const Datum& number) {
  if (directive.verb == 'f' || directive.verb == 'e') {
    const double real = number.AsDouble();
    const size_t digits = directive.precision.value_or(6);
    // A double has no more digits than this.
    if (digits > 1100) return std::nullopt;
    return Field{Sign(directive, std::signbit(real)),
                 directive.verb == 'f' ? fmt::format("{:.{}f}", std::fabs(real), digits)
                                       : fmt::format("{:.{}e}", std::fabs(real), digits),
                 directive.Has('0')};
  }
  const std::optional<int64_t> whole = number.AsInt();
  if (directive.verb == 'v' && !directive.precision) {
    std::string printed;
    number.Print(printed);
    const bool negative = printed.starts_with('-');
    return Field{negative ? "-" : "", printed.substr(negative ? 1 : 0), directive.Has('0')};
  }
  if (whole && directive.verb == 'c' && std::in_range<uint32_t>(*whole) && IsCodePoint(*whole))
    return Field{"", EncodeRune(*whole)};
  if (!whole || std::string_view("dxXob").find(directive.verb) == std::string_view::npos) return std::nullopt;
  const uint64_t magnitude = *whole < 0 ? -static_cast<uint64_t>(*whole) : *whole;
  std::string digits = fmt::format(fmt::runtime(std::string("{:") + directive.verb + "}"), magnitude);
  if (directive.precision > digits.size())
    digits.insert(0, directive.precision.value_or(0) - digits.size(), '0');
  return Field{Sign(directive, *whole < 0), std::move(digits), directive.Has('0') && !directive.precision};
}

std::optional<Field> Format(const Directive& directive, const Datum& value) {
  if (value.kind() == Kind::kString) return FormatText(directive, value.text());
  if (value.kind() == Kind::kNumber) return FormatNumber(directive, value);
  const bool is_bool = value.kind() == Kind::kBool;
  if (directive.verb != 'v' && !(is_bool && directive.verb == 't')) return std::nullopt;
  if (!is_bool && (directive.width > 0 || directive.precision)) return std::nullopt;
  Field field{.zero_padded = directive.Has('0')};
  value.Print(field.body);
  return field;
}

void Append(const Directive& directive, Field field, std::string& out) {
  const size_t used = field.sign.size() + CountRunes(field.body);
  const size_t padding = directive.width - std::min(directive.width, used);
  const bool left = directive.Has('-');
  if (!left && !field.zero_padded) out.append(padding, ' ');
  out += field.sign;
  if (!left && field.zero_padded) out.append(padding, '0');
  out += field.body;
  if (left) out.append(padding, ' ');
  Wipe(field.body);
}

// Too many digits give a number past every limit.
size_t ReadCount(const std::string& digits) {
  return digits.size() > 9 ? SIZE_MAX : std::stoul("0" + digits);
}

Result<> AppendFormatted(const Call& call, std::string& out) {
  static const RE2 kDirective(R"(%([-+0 ]*)(\d*)(\.\d*)?(?:\[(\d+)\])?([svqdxXobfetc%]))", RE2::Latin1);
  size_t next = 1;
  bool reordered = false;
  for (re2::StringPiece rest(call.Text(0)); !rest.empty() && out.size() <= kMaxTextBytes;) {
    if (rest[0] != '%') {
      out += rest[0];
      rest.remove_prefix(1);
      continue;
    }
    Directive directive;
    std::string width, precision, position;
    if (!RE2::Consume(&rest, kDirective, &directive.flags, &width, &precision, &position, &directive.verb)) {
      return InvalidValue("the format has a directive that is not supported; write %% for a percent sign");
    }
    if (directive.verb == '%') {
      out += '%';
      continue;
    }
    directive.width = ReadCount(width);
    if (!precision.empty()) directive.precision = ReadCount(precision.substr(1));
    if (directive.width > kMaxTextBytes || directive.precision > kMaxTextBytes) return TooLarge();
    if (!position.empty()) next = ReadCount(position);
    reordered = reordered || !position.empty();
    if (next == 0 || next >= call.arguments.size()) return InvalidValue("the format needs more arguments");
    std::optional<Field> field = Format(directive, call.arguments[next]);
    if (!field) {
      return InvalidValue("argument {} is {}, which its directive cannot print; %v prints anything", next + 1,
                          call.arguments[next].KindName());
    }
    Append(directive, std::move(*field), out);
    ++next;
  }
  if (out.size() > kMaxTextBytes) return TooLarge();
  if (!reordered && next < call.arguments.size()) return InvalidValue("the format leaves arguments unused");
  return {};
}

}  // namespace

Out Print(const Call& call) {
  std::string out;
  bool after_text = true;
  for (const Datum& value : call.arguments) {
    const bool is_text = value.kind() == Kind::kString;
    if (!is_text && !after_text) out += ' ';
    value.Print(out);
    after_text = is_text;
  }
  return Datum::Text(std::move(out));
}

Out Printf(const Call& call) {
  std::string out;
  const Result<> formatted = AppendFormatted(call, out);
  Datum text = Datum::Text(std::move(out));
  KVSYNC_TRY(formatted);
  return text;
}

}  // namespace kvsync::render::tmpl
