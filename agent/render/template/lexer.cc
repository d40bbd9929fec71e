#include "render/template/lexer.h"

#include <re2/re2.h>

#include <algorithm>
#include <charconv>

#include "render/template/unicode.h"

namespace kvsync::render::tmpl {
namespace {

constexpr std::string_view kSpace = " \t\r\n";

// The content of a Go string literal; nothing if an escape is wrong.
std::optional<std::string> Unescape(std::string_view text) {
  constexpr std::string_view kWritten = "abfnrtv\\\"'";
  constexpr std::string_view kMeant = "\a\b\f\n\r\t\v\\\"'";
  std::string result;
  for (size_t slash = 0; (slash = text.find('\\')) != std::string_view::npos;) {
    result += text.substr(0, slash);
    text.remove_prefix(slash + 1);
    const char form = text[0];
    if (const size_t simple = kWritten.find(form); simple != std::string_view::npos) {
      result += kMeant[simple];
      text.remove_prefix(1);
      continue;
    }
    const bool is_rune = form == 'u' || form == 'U';
    const bool is_hex = is_rune || form == 'x';
    const size_t count = form == 'U' ? 8 : form == 'u' ? 4 : form == 'x' ? 2 : 3;
    text.remove_prefix(is_hex ? 1 : 0);
    const std::string_view digits = text.substr(0, count);
    uint32_t code = 0;
    const char* end = std::from_chars(digits.begin(), digits.end(), code, is_hex ? 16 : 8).ptr;
    if (static_cast<size_t>(end - digits.begin()) != count) return std::nullopt;
    if (is_rune ? !IsCodePoint(code) : code > 0xFF) return std::nullopt;
    result += is_rune ? EncodeRune(code) : std::string(1, static_cast<char>(code));
    text.remove_prefix(count);
  }
  return result.append(text);
}

class Lexer {
 public:
  explicit Lexer(std::string_view source) : source_(source), rest_(source) {}

  Result<std::vector<Token>> Run() {
    while (!rest_.empty()) {
      ReadText();
      if (!rest_.empty()) KVSYNC_TRY(ReadAction());
    }
    tokens_.push_back({Token::Kind::kEnd, "", source_.size()});
    return std::move(tokens_);
  }

 private:
  size_t Offset() const { return source_.size() - rest_.size(); }

  Failure Refuse(size_t offset, std::string_view problem) const {
    return InvalidSpec("{}: {}", Locate(source_, offset), problem);
  }

  bool SkipSpace() {
    const size_t count = std::min(source_.find_first_not_of(kSpace, Offset()) - Offset(), rest_.size());
    rest_.remove_prefix(count);
    return count > 0;
  }

  bool AtTrimmingOpen() const {
    return rest_.size() > 3 && rest_.starts_with("{{-") && kSpace.find(rest_[3]) != std::string_view::npos;
  }

  void ReadText() {
    const size_t offset = Offset();
    std::string_view text = source_.substr(offset, rest_.find("{{"));
    rest_.remove_prefix(text.size());
    if (AtTrimmingOpen()) text = text.substr(0, text.find_last_not_of(kSpace) + 1);
    if (!text.empty()) tokens_.push_back({Token::Kind::kText, std::string(text), offset});
  }

  bool ReadClose(bool after_space) {
    const bool trims = after_space && rest_.starts_with("-}}");
    if (!trims && !rest_.starts_with("}}")) return false;
    rest_.remove_prefix(trims ? 3 : 2);
    if (trims) SkipSpace();
    return true;
  }

  Result<> ReadAction() {
    const size_t open = Offset();
    rest_.remove_prefix(AtTrimmingOpen() ? 4 : 2);
    SkipSpace();
    if (rest_.starts_with("/*")) {
      const size_t end = rest_.find("*/", 2);
      if (end == re2::StringPiece::npos) return Refuse(open, "this comment is never closed");
      rest_.remove_prefix(end + 2);
      if (!ReadClose(SkipSpace())) return Refuse(Offset(), "expected }} after the comment");
      return {};
    }
    tokens_.push_back({Token::Kind::kOpen, "{{", open});
    while (true) {
      const bool after_space = SkipSpace();
      const size_t offset = Offset();
      if (rest_.empty()) return Refuse(open, "this {{ is never closed");
      if (ReadClose(after_space)) {
        tokens_.push_back({Token::Kind::kClose, "}}", offset});
        return {};
      }
      Token& token = tokens_.emplace_back(Token{.offset = offset, .after_space = after_space});
      KVSYNC_TRY(ReadToken(token));
    }
  }

  Result<> ReadToken(Token& token) {
    static const RE2 kDashedKey(R"(\.(\w+(?:-\w+)+|\d+[A-DF-Za-df-z_]\w*))", RE2::Latin1);
    static const RE2 kField(R"(\.([A-Za-z_\x80-\xff][\w\x80-\xff]*))", RE2::Latin1);
    static const RE2 kVariable(R"((\$[\w\x80-\xff]*))", RE2::Latin1);
    static const RE2 kWord(R"(([A-Za-z_]\w*))", RE2::Latin1);
    static const RE2 kNumber(R"(([-+]?\.?\d(?:[eE][-+]|[\w.])*))", RE2::Latin1);
    static const RE2 kSymbol(R"((:=|[.|(),=]))", RE2::Latin1);
    static const RE2 kRaw("`([^`]*)`", RE2::Latin1);
    static const RE2 kQuoted(R"re("((?:[^"\\\n]|\\.)*)")re", RE2::Latin1);
    static const RE2 kCharacter(R"('((?:[^'\\\n]|\\.)+)')", RE2::Latin1);
    const auto read = [&](const RE2& pattern, Token::Kind kind) {
      token.kind = kind;
      return RE2::Consume(&rest_, pattern, &token.text);
    };

    if (read(kDashedKey, Token::Kind::kField)) {
      return Refuse(token.offset,
                    fmt::format("this name cannot follow a dot; write (index . \"{:.253}\")", token.text));
    }
    if (read(kField, Token::Kind::kField) || read(kVariable, Token::Kind::kVariable) ||
        read(kWord, Token::Kind::kWord) || read(kNumber, Token::Kind::kNumber) ||
        read(kSymbol, Token::Kind::kSymbol)) {
      return {};
    }
    if (read(kRaw, Token::Kind::kString)) {
      std::erase(token.text, '\r');
      return {};
    }
    if (read(kQuoted, Token::Kind::kString)) {
      std::optional<std::string> content = Unescape(token.text);
      if (!content) return Refuse(token.offset, R"(a wrong escape in this string; write \\ for a backslash)");
      token.text = std::move(*content);
      return {};
    }
    if (read(kCharacter, Token::Kind::kNumber)) {
      const std::string rune = Unescape(token.text).value_or("");
      if (CountRunes(rune) != 1) return Refuse(token.offset, "strings take double quotes or backquotes");
      token.text = std::to_string(rune.size() == 1 ? static_cast<unsigned char>(rune[0]) : DecodeRune(rune));
      return {};
    }
    if (rest_[0] == '"' || rest_[0] == '`') return Refuse(token.offset, "this string is never closed");
    if (rest_[0] == '\'') return Refuse(token.offset, "strings take double quotes or backquotes");
    return Refuse(token.offset, "unexpected character");
  }

  std::string_view source_;
  re2::StringPiece rest_;
  std::vector<Token> tokens_;
};

}  // namespace

std::string Locate(std::string_view source, size_t offset) {
  const std::string_view before = source.substr(0, offset);
  return fmt::format("line {}, column {}", 1 + std::ranges::count(before, '\n'),
                     1 + CountRunes(before.substr(before.rfind('\n') + 1)));
}

Result<std::vector<Token>> Tokenize(std::string_view source) { return Lexer(source).Run(); }

}  // namespace kvsync::render::tmpl
