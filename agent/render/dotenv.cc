#include "render/dotenv.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"
#include "base/tree_builder.h"
#include "render/document.h"

namespace kvsync::render {
namespace {

// Only a backslash before one of these is an escape, so that most Windows paths survive double quotes.
std::string Unescape(std::string_view text) {
  constexpr std::string_view kWritten = "nrt\"\\$";
  constexpr std::string_view kMeant = "\n\r\t\"\\$";
  std::string result;
  result.reserve(text.size());
  for (size_t i = 0; i < text.size(); ++i) {
    const size_t escape = text[i] == '\\' ? kWritten.find(text[i + 1]) : std::string_view::npos;
    result += escape == std::string_view::npos ? text[i] : kMeant[escape];
    if (escape != std::string_view::npos) ++i;
  }
  return result;
}

// Consumes what follows the "=", up to the end of the line on which the value ends.
Result<Value> ReadValue(re2::StringPiece& rest, std::string_view name, bool only_line) {
  static const RE2 kOpeningQuote(R"([ \t]*(["']))", RE2::Latin1);
  static const RE2 kSingleQuoted(R"(([^']*)')", RE2::Latin1);
  static const RE2 kDoubleQuoted(R"re((?s)((?:[^"\\]|\\.)*)")re", RE2::Latin1);
  static const RE2 kLineEnd(R"(([ \t]+#[^\r\n]*|[ \t]*)(?:[\r\n]|$))", RE2::Latin1);
  static const RE2 kBare(R"(([^\r\n]*?)([ \t]+#[^\r\n]*)?(?:[\r\n]|$))", RE2::Latin1);
  // Unlike " # x", this may be the rest of a password.
  static const RE2 kTightComment(R"(^ #\S)", RE2::Latin1);

  re2::StringPiece quote;
  re2::StringPiece piece;
  re2::StringPiece comment;
  if (!RE2::Consume(&rest, kOpeningQuote, &quote)) {
    RE2::Consume(&rest, kBare, &piece, &comment);
  } else if (!RE2::Consume(&rest, quote == "'" ? kSingleQuoted : kDoubleQuoted, &piece)) {
    return InvalidValue("a quote is never closed");
  } else if (!RE2::Consume(&rest, kLineEnd, &comment)) {
    return InvalidValue("text follows the closing quote");
  }
  const std::string_view text(piece.data(), piece.size());
  if (only_line && (CommentHoldsAssignment({comment.data(), comment.size()}) ||
                    (quote.empty() && ValueHoldsAssignment(name, text)))) {
    return InvalidValue("several assignments on one line; if it is one value, quote it");
  }
  if (!quote.empty()) return quote == "'" ? Value(text) : Value(Unescape(text));
  if (RE2::PartialMatch(comment, kTightComment)) {
    return InvalidValue(
        "a # may be a part of the value; quote the value, or put a space after the # of a comment");
  }
  return Value(Trim(text));
}

}  // namespace

Result<Value> ParseDotenv(std::string_view text) {
  static const RE2 kBlankOrComment(R"([ \t]*(?:#[^\r\n]*)?(?:[\r\n]|$))", RE2::Latin1);
  static const RE2 kName(R"([ \t]*(?:export[ \t]+)?([^\s=]+[ \t]*)=)", RE2::Latin1);

  const SecretBytes source = WithUnixLines(text);
  const bool only_line = Trim(source.Reveal()).find_first_of("\r\n") == std::string_view::npos;
  TreeBuilder tree;
  KVSYNC_TRY(tree.Open(Value::Object()));
  re2::StringPiece rest(source.Reveal());
  for (uint32_t line = 1; !rest.empty();) {
    const char* start = rest.data();
    if (!RE2::Consume(&rest, kBlankOrComment)) {
      std::string name;
      if (!RE2::Consume(&rest, kName, &name)) return InvalidValue("line {}: expected NAME=value", line);
      Result<Value> value = ReadValue(rest, name, only_line);
      if (!value) return Failure(value.error().Within(fmt::format("line {}", line)));
      tree.Name(name.erase(name.find_last_not_of(" \t") + 1), line);
      tree.Place(std::move(*value));
    }
    line += std::count_if(start, rest.data(), [](char c) { return c == '\n' || c == '\r'; });
  }
  return tree.Close();
}

}  // namespace kvsync::render
