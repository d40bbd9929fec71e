#include <re2/re2.h>

#include <array>

#include "render/template/caps.h"
#include "render/template/functions.h"

namespace kvsync::render::tmpl {
namespace {

Failure TooMuchMatching() {
  return InvalidValue("too much matching for one resource; simplify the templates");
}

// Its error says little, since either argument may have come from a value.
Result<Rewrite> CompileRegex(const Call& call, const std::string& replacement = "") {
  constexpr int64_t kCostOfCompiling = 10'000;
  Result<Rewrite> regex = Rewrite::Compile(std::string(call.Text(0)), replacement);
  if (!regex) {
    return InvalidValue(
        "the regex is not valid RE2, the replacement names a group that it lacks (write ${{1}}x, not $1x), "
        "or one has over {} characters",
        Rewrite::kMaxLength);
  }
  call.allowance.matching.left -= kCostOfCompiling + 100 * regex->size();
  return regex;
}

// The first `most` matches in the second argument, or all if that is negative.
Result<std::vector<std::string_view>> Matches(const Call& call, int64_t most) {
  const Rewrite regex = KVSYNC_UNWRAP(CompileRegex(call));
  std::vector<std::string_view> found;
  regex.ForEachMatch(call.Text(1), call.allowance.matching, [&](std::span<const std::string_view> groups) {
    if (most != 0) found.push_back(groups[0]);
    return most < 0 || std::ssize(found) < most;
  });
  if (call.allowance.matching.exhausted()) return TooMuchMatching();
  return found;
}

Out RegexMatch(const Call& call) {
  return Matches(call, 1).map([](const auto& found) { return Datum::Bool(!found.empty()); });
}

Out RegexFind(const Call& call) {
  return Matches(call, 1).map([](const auto& found) { return Datum::Text(found.empty() ? "" : found[0]); });
}

Out RegexFindAll(const Call& call) {
  Datum::List items;
  for (const std::string_view match : KVSYNC_UNWRAP(Matches(call, call.Int(2))))
    items.push_back(Datum::Text(match));
  return Datum::FromList(std::move(items));
}

Out RegexSplit(const Call& call) {
  const std::string_view text = call.Text(1);
  const int64_t most = call.Int(2);
  if (most == 0) return Datum::FromList({});
  if (text.empty()) return Datum::FromList(Datum::List(call.Text(0).empty() ? 0 : 1, call.arguments[1]));
  Datum::List pieces;
  const char* piece = text.begin();
  const char* last_match = nullptr;
  for (const std::string_view match : KVSYNC_UNWRAP(Matches(call, most))) {
    if (std::ssize(pieces) + 1 == most) break;
    if (match.end() != text.begin()) pieces.push_back(Datum::Text(std::string_view(piece, match.begin())));
    last_match = match.begin();
    piece = match.end();
  }
  if (last_match != text.end()) pieces.push_back(Datum::Text(std::string_view(piece, text.end())));
  return Datum::FromList(std::move(pieces));
}

template <bool Literal>
Out RegexReplace(const Call& call) {
  std::string replacement(call.Text(2));
  if (Literal) RE2::GlobalReplace(&replacement, R"(\$)", "$$");
  const Rewrite rewrite = KVSYNC_UNWRAP(CompileRegex(call, replacement));
  std::optional<std::string> result = rewrite.Apply(call.Text(1), call.allowance.matching, kMaxTextBytes);
  if (result) return Datum::Text(std::move(*result));
  return call.allowance.matching.exhausted() ? TooMuchMatching() : TooLarge();
}

// RE2's own also escapes what Go's leaves alone.
Out RegexQuote(const Call& call) {
  static const RE2 kSpecial(R"([\\.+*?()|\[\]{}^$])", RE2::Latin1);
  std::string text(call.Text(0));
  RE2::GlobalReplace(&text, kSpecial, R"(\\\0)");
  return Datum::Text(std::move(text));
}

constexpr auto kRegexFunctions = std::to_array<Function>({
    {"regexMatch", "tt", RegexMatch},
    {"regexFind", "tt", RegexFind},
    {"regexFindAll", "tti", RegexFindAll},
    {"regexSplit", "tti", RegexSplit},
    {"regexReplaceAll", "ttt", RegexReplace<false>},
    {"regexReplaceAllLiteral", "ttt", RegexReplace<true>},
    {"regexQuoteMeta", "t", RegexQuote},
});

}  // namespace

std::span<const Function> RegexFunctions() { return kRegexFunctions; }

}  // namespace kvsync::render::tmpl
