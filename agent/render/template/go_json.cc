#include "base/encoding.h"
#include "base/json.h"
#include "render/template/caps.h"
#include "render/template/functions.h"
#include "render/template/go_formats.h"
#include "render/template/unicode.h"

namespace kvsync::render::tmpl {
namespace {

struct JsonWriter {
  Result<> WriteText(std::string_view text) {
    if (!IsUtf8(text)) return InvalidValue("JSON cannot hold binary data; pass it through b64enc first");
    const SecretBytes json(ToPlainJson(Value(text)));
    for (std::string_view rest = json.Reveal(); !rest.empty();) {
      const std::string_view rune = TakeRune(rest);
      if (escape_html && (rune == "<" || rune == ">" || rune == "&")) {
        out.append("\\u00").append(HexEncode(rune));
      } else {
        out += rune == "\u2028" ? "\\u2028" : rune == "\u2029" ? "\\u2029" : rune;
      }
    }
    return {};
  }

  void BreakLine(size_t depth) {
    if (pretty) out.append("\n").append(2 * depth, ' ');
  }

  Result<> Write(const Datum& value, size_t depth) {
    if (out.size() > kMaxTextBytes) return TooLarge();
    if (value.kind() == Kind::kString) return WriteText(value.text());
    if (value.kind() < Kind::kString) {
      out += value.IsNil() ? "null" : value.text();
      return {};
    }
    out += value.kind() == Kind::kArray ? '[' : '{';
    std::string_view separator;
    for (const Datum& item : value.items()) {
      out += std::exchange(separator, ",");
      BreakLine(depth + 1);
      KVSYNC_TRY(Write(item, depth + 1));
    }
    for (const auto& [name, member] : value.members()) {
      out += std::exchange(separator, ",");
      BreakLine(depth + 1);
      KVSYNC_TRY(WriteText(name));
      out += pretty ? ": " : ":";
      KVSYNC_TRY(Write(member, depth + 1));
    }
    if (!separator.empty()) BreakLine(depth);
    out += value.kind() == Kind::kArray ? ']' : '}';
    return {};
  }

  bool escape_html;
  bool pretty;
  std::string out;
};

}  // namespace

Result<Datum> ToGoJson(const Datum& value, bool escape_html, bool pretty) {
  JsonWriter writer{escape_html, pretty};
  const Result<> written = writer.Write(value, 0);
  Datum json = Datum::Text(std::move(writer.out));
  KVSYNC_TRY(written);
  return json;
}

}  // namespace kvsync::render::tmpl
