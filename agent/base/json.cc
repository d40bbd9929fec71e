#include "base/json.h"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/secret_bytes.h"
#include "base/tree_builder.h"

namespace kvsync {
namespace {

using Json = nlohmann::json;
using Kind = Value::Kind;

// How far the parser has read, which its events do not say.
struct Progress {
  uint32_t offset = 0;
  uint32_t line = 1;
};

struct CountingIterator : std::iterator_traits<std::istreambuf_iterator<char>> {
  char operator*() const { return *at; }
  CountingIterator& operator++() {
    ++progress->offset;
    if (*at++ == '\n') ++progress->line;
    return *this;
  }
  bool operator!=(const CountingIterator& other) const { return at != other.at; }

  const char* at;
  Progress* progress;
};

class JsonReader final : public Json::json_sax_t {
 public:
  explicit JsonReader(std::string_view text) : text_(text) {}

  Result<Value> Read() {
    const CountingIterator begin{{}, std::to_address(text_.begin()), &progress_};
    const CountingIterator end{{}, std::to_address(text_.end()), &progress_};
    Json::sax_parse(begin, end, this);
    KVSYNC_TRY(status_);
    // The library takes a NUL for the end of the text.
    if (text_.find('\0') != std::string_view::npos) return InvalidAt(progress_.line, "a NUL byte");
    return tree_.TakeRoot();
  }

  bool null() override { return Scalar(Value()); }
  bool boolean(bool flag) override { return Scalar(Value(flag)); }
  bool number_integer(number_integer_t) override { return Number(); }
  bool number_unsigned(number_unsigned_t) override { return Number(); }
  bool number_float(number_float_t, const string_t&) override { return Number(); }
  bool string(string_t& text) override { return Scalar(Value(text)); }
  bool binary(binary_t&) override { return false; }
  bool start_object(size_t) override { return Open(Kind::kObject); }
  bool start_array(size_t) override { return Open(Kind::kArray); }
  bool end_object() override { return Close(); }
  bool end_array() override { return Close(); }

  bool key(string_t& name) override {
    tree_.Name(name, progress_.line);
    return true;
  }

  // The library's own message quotes the text.
  bool parse_error(size_t position, const std::string&, const Json::exception&) override {
    const std::string_view read = text_.substr(0, position == 0 ? 0 : position - 1);
    status_ = InvalidAt(1 + std::ranges::count(read, '\n'),
                        position > text_.size() ? "the JSON ends too early" : "not valid JSON",
                        read.size() - (read.rfind('\n') + 1) + 1);
    return false;
  }

 private:
  bool Scalar(Value value, uint32_t begin = 0, uint32_t end = 0) {
    value.set_position({progress_.line, begin, end});
    tree_.Place(std::move(value));
    return true;
  }

  // The parser has read one character past the number, unless the text ends there.
  bool Number() {
    const size_t end = text_.find_last_of("0123456789", progress_.offset - 1) + 1;
    const size_t begin = text_.find_last_not_of("0123456789+-.eE", end - 1) + 1;
    return Scalar(Value(Kind::kNumber, std::string(text_.substr(begin, end - begin))), begin, end);
  }

  bool Open(Kind kind) {
    Value container(kind);
    container.set_position({progress_.line, progress_.offset - 1});
    status_ = tree_.Open(std::move(container));
    return status_.has_value();
  }

  bool Close() {
    Result<Value> container = tree_.Close();
    if (!container) {
      status_ = Failure(container.error());
      return false;
    }
    container->set_position({container->position().line, container->position().begin, progress_.offset});
    tree_.Place(std::move(*container));
    return true;
  }

  std::string_view text_;
  Progress progress_;
  TreeBuilder tree_;
  Result<> status_;
};

void WriteString(const std::string& text, std::string& out) {
  out += Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

void Write(const Value& value, std::string& out) {
  switch (value.kind()) {
    case Kind::kNull:
      out += "null";
      return;
    case Kind::kBool:
      out += value.IsTrue() ? "true" : "false";
      return;
    case Kind::kNumber:
      // YAML has spellings that JSON lacks, such as 007. As strings they keep their digits.
      if (!Json::accept(value.text())) return WriteString(value.text(), out);
      out += value.text();
      return;
    case Kind::kString:
      return WriteString(value.text(), out);
    case Kind::kArray:
    case Kind::kObject:
      out += value.IsArray() ? '[' : '{';
      for (const Value& child : value.children()) {
        if (&child != value.children().data()) out += ',';
        if (value.IsObject()) {
          WriteString(child.name(), out);
          out += ':';
        }
        Write(child, out);
      }
      out += value.IsArray() ? ']' : '}';
  }
}

// The text is valid UTF-8, and these characters can only be within its strings.
std::string EscapedForYaml(const std::string& json) {
  static const StringMap kEscapes = [] {
    StringMap escapes{{"\x7F", "\\u007f"},   {"\u2028", "\\u2028"}, {"\u2029", "\\u2029"},
                      {"\uFEFF", "\\ufeff"}, {"\uFFFE", "\\ufffe"}, {"\uFFFF", "\\uffff"}};
    for (int code = 0x80; code < 0xA0; ++code)
      escapes[{'\xC2', static_cast<char>(code)}] = fmt::format("\\u{:04x}", code);
    return escapes;
  }();
  return absl::StrReplaceAll(json, kEscapes);
}

}  // namespace

Result<Value> ParseJson(std::string_view text) { return JsonReader(text).Read(); }

std::string ToJson(const Value& value) {
  std::string json = ToPlainJson(value);
  if (std::ranges::all_of(json, [](unsigned char c) { return c < 0x7F; })) return json;
  std::string escaped = EscapedForYaml(json);
  Wipe(json);
  return escaped;
}

std::string ToPlainJson(const Value& value) {
  std::string out;
  Write(value, out);
  return out;
}

}  // namespace kvsync
