#include <re2/re2.h>
#include <yaml.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "base/yaml.h"
#include "render/go_float.h"
#include "render/template/caps.h"
#include "render/template/functions.h"
#include "render/template/go_formats.h"
#include "render/template/unicode.h"

namespace kvsync::render::tmpl {
namespace {

// Whether Go's reader would take the text, unquoted, for anything but a string.
bool LooksTyped(std::string_view text) {
  static const RE2 kWord(
      R"(|~|null|Null|NULL|[yYnN]|yes|Yes|YES|no|No|NO|on|On|ON|off|Off|OFF|true|True|TRUE|false|False|FALSE|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)|)"
      R"([-+]?\d[\d_]*(:[0-5]?\d)+(\.[\d_]*)?|\d{4}-(0?[1-9]|1[0-2])-(0?[1-9]|[12]\d|3[01])([Tt]\d\d?:\d\d?:\d\d?(\.\d+)?(Z|[-+]\d\d:\d\d)| \d\d?:\d\d?:\d\d?(\.\d+)?)?)");
  static const RE2 kNumber(
      R"([-+]?(0[xX][[:xdigit:]]{1,16}|0[oO][0-7]{1,21}|0[bB][01]{1,64}|((?:\.\d+|\d+(?:\.\d*)?)(?:[eE][-+]?\d+)?)))");
  if (RE2::FullMatch(text, kWord)) return true;
  std::string digits(text.substr(0, 400));
  if (text[0] != '_' && text[0] != '.') std::erase(digits, '_');
  // A number that overflows, such as the id 12e4567, stays text.
  const bool number = text.size() <= 400 && RE2::FullMatch(digits, kNumber) &&
                      std::isfinite(std::strtod(digits.c_str(), nullptr));
  Wipe(digits);
  return number;
}

// Go's writer sorts runs of digits by their value, and letters after all else.
bool ComesFirst(std::string_view a, std::string_view b) {
  const auto [in_a, in_b] = std::ranges::mismatch(a, b);
  if (in_a == a.end() || in_b == b.end()) return a.size() < b.size();
  const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0 || c >= 0x80; };
  if (is_letter(*in_a) != is_letter(*in_b)) return is_letter(*in_b);
  const size_t at = in_a - a.begin();
  const auto rank = [at](std::string_view text) {
    constexpr std::string_view kDigits = "0123456789";
    const size_t begin = at == 0 ? 0 : text.find_last_not_of(kDigits, at - 1) + 1;
    const std::string_view digits = text.substr(begin, text.find_first_not_of(kDigits, at) - begin);
    const std::string_view value = digits.substr(std::min(digits.find_first_not_of('0'), digits.size()));
    return std::tuple(value.size(), value, digits.size(), static_cast<unsigned char>(text[at]));
  };
  return is_letter(*in_a) ? a < b : rank(a) < rank(b);
}

// Go's emitter is a port of libyaml's, so this one chooses the same quotes, and folds lines in the same
// places.
class YamlWriter {
 public:
  YamlWriter() {
    yaml_emitter_initialize(&emitter_);
    yaml_emitter_set_unicode(&emitter_, 1);
    const auto append = [](void* out, unsigned char* bytes, size_t size) {
      return static_cast<std::string*>(out)->append(reinterpret_cast<char*>(bytes), size).size() <=
                     kMaxTextBytes
                 ? 1
                 : 0;
    };
    yaml_emitter_set_output(&emitter_, append, &out_);
  }
  YamlWriter(const YamlWriter&) = delete;
  YamlWriter& operator=(const YamlWriter&) = delete;
  ~YamlWriter() {
    yaml_emitter_delete(&emitter_);
    Wipe(out_);
  }

  Result<Datum> Write(const Datum& value) {
    KVSYNC_TRY(Emit(yaml_stream_start_event_initialize, YAML_UTF8_ENCODING));
    KVSYNC_TRY(Emit(yaml_document_start_event_initialize, nullptr, nullptr, nullptr, 1));
    KVSYNC_TRY(WriteNode(value));
    KVSYNC_TRY(Emit(yaml_document_end_event_initialize, 1));
    return Datum::Text(std::string_view(out_).substr(0, out_.size() - (out_.ends_with('\n') ? 1 : 0)));
  }

 private:
  template <typename Initialize, typename... Args>
  Result<> Emit(Initialize initialize, Args... args) {
    yaml_event_t event;
    if (initialize(&event, args...) == 1 && yaml_emitter_emit(&emitter_, &event) == 1) return {};
    return TooLarge();
  }

  Result<> WriteScalar(std::string_view text, yaml_scalar_style_t style = YAML_PLAIN_SCALAR_STYLE) {
    return Emit(yaml_scalar_event_initialize, nullptr, nullptr, pki::Bytes(text.empty() ? "" : text),
                static_cast<int>(text.size()), 1, 1, style);
  }

  Result<> WriteText(std::string_view text) {
    if (!IsUtf8(text)) return InvalidValue("YAML cannot hold binary data; pass it through b64enc first");
    return WriteScalar(text, text.find('\n') != std::string_view::npos ? YAML_LITERAL_SCALAR_STYLE
                             : LooksTyped(text)                        ? YAML_DOUBLE_QUOTED_SCALAR_STYLE
                                                                       : YAML_PLAIN_SCALAR_STYLE);
  }

  Result<> WriteNode(const Datum& value) {
    if (value.kind() == Kind::kString) return WriteText(value.text());
    // Go goes by way of JSON, whose text it reads as an integer if that fits in 64 bits, signed or not.
    uint64_t whole = 0;
    if (value.is_float() && !value.AsInt() && !RE2::FullMatch(value.text(), R"((\d+))", &whole))
      return WriteScalar(GoPrinted(value.AsDouble()));
    if (value.kind() < Kind::kString) return WriteScalar(value.IsNil() ? "null" : value.text());
    if (value.kind() == Kind::kArray) {
      KVSYNC_TRY(Emit(yaml_sequence_start_event_initialize, nullptr, nullptr, 1, YAML_BLOCK_SEQUENCE_STYLE));
      for (const Datum& item : value.items()) KVSYNC_TRY(WriteNode(item));
      return Emit(yaml_sequence_end_event_initialize);
    }
    // Unlike sorting, a tree is safe with an order that is not quite strict.
    std::multimap<std::string_view, const Datum*, decltype(&ComesFirst)> members(ComesFirst);
    for (const auto& [name, member] : value.members()) members.emplace(name, &member);
    KVSYNC_TRY(Emit(yaml_mapping_start_event_initialize, nullptr, nullptr, 1, YAML_BLOCK_MAPPING_STYLE));
    for (const auto& [name, member] : members) {
      KVSYNC_TRY(WriteText(name));
      KVSYNC_TRY(WriteNode(*member));
    }
    return Emit(yaml_mapping_end_event_initialize);
  }

  yaml_emitter_t emitter_{};
  std::string out_;
};

// The tree keeps YAML's spellings, such as `yes` and 0x1F, which a template needs as JSON's.
Result<Datum> FromYamlNode(const Value& node, bool floats, size_t& weight) {
  if ((weight += Datum::kOverhead + node.name().size() + node.text().size()) > kMaxWeight) return TooLarge();
  if (node.kind() == Kind::kBool) return Datum::Bool(node.IsTrue());
  if (node.kind() == Kind::kNumber) {
    const std::optional<int64_t> whole = node.AsInt();
    double real = static_cast<double>(whole.value_or(0));
    if (!whole && (!RE2::FullMatch(node.text(), "(.*)", &real) || !std::isfinite(real)))
      return InvalidValue("line {} has a number that JSON cannot hold; quote it", node.position().line);
    return whole && !floats ? Datum::Int(*whole) : Datum::Float(real);
  }
  if (!node.IsArray() && !node.IsObject()) return Datum::FromValue(node, floats);
  Datum::List items;
  Datum::Map members;
  for (const Value& child : node.children()) {
    (node.IsArray() ? items.emplace_back() : members[child.name()]) =
        KVSYNC_UNWRAP(FromYamlNode(child, floats, weight));
  }
  return node.IsArray() ? Datum::FromList(std::move(items)) : Datum::FromMap(std::move(members));
}

}  // namespace

Result<Datum> ToGoYaml(const Datum& value) { return YamlWriter().Write(value); }

Result<Datum> FromGoYaml(std::string_view text, bool floats) {
  const Value root = KVSYNC_UNWRAP(ParseYamlSecret(text));
  if (root.IsNull()) return Datum::FromMap({});
  if (!root.IsObject()) return InvalidValue("the YAML is not a mapping");
  size_t weight = 0;
  return FromYamlNode(root, floats, weight);
}

}  // namespace kvsync::render::tmpl
