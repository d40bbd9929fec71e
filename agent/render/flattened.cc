#include "render/dotenv.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"

namespace kvsync::render {
namespace {

// What may be left of a line break: white space, a written \n, or Unicode's own breaks and hard space.
constexpr std::string_view kFormerBreak = R"((?:\s|\\n|\xC2[\x85\xA0]|\xE2\x80[\xA8\xA9]))";
constexpr std::string_view kVariableName = R"([\w\x80-\xFF][-\w.:\x80-\xFF]*)";

bool HasLowerCase(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char c) { return std::islower(c) != 0; });
}

// As `ID` does in `Server=x;User ID=a`, `Port` in `Host=x; Port=1`, and `O` in `CN=x, O=y`.
bool ContinuesList(std::string_view before, std::string_view name) {
  static const RE2 kFirstKey(R"((?i)\s*(data|user|initial|application|integrated|persist( security)?))",
                             RE2::Latin1);
  static const RE2 kFirstKeyEnd("(?i)source|id|name|catalog|security|info", RE2::Latin1);
  static const RE2 kSeparator(R"(=[^=]*(,|;[A-Za-z ]*)$)", RE2::Latin1);
  static const RE2 kLowerCaseKey("(^|[;,])[^=;,]*[a-z][^=;,]*=", RE2::Latin1);
  static const RE2 kUsualCapitals("ID|UID|PWD|DSN", RE2::Latin1);
  if (RE2::FullMatch(before, kFirstKey)) return RE2::FullMatch(name, kFirstKeyEnd);
  if (!RE2::PartialMatch(before, kSeparator)) return false;
  // A list may end with its separator, so a name in the style of a variable, and not of the list, is one.
  if (HasLowerCase(name)) return name.find('_') == std::string_view::npos || name != Lower(name);
  return RE2::FullMatch(name, kUsualCapitals) || !RE2::PartialMatch(before, kLowerCaseKey);
}

// As `user` does in PostgreSQL's `host=db user=shop`.
bool ContinuesKeywords(std::string_view variable, std::string_view value, std::string_view name) {
  static const RE2 kFirstKey(R"(^\s*([a-z_]+)=[^=\s])", RE2::Latin1);
  static const RE2 kKeyword(
      R"(host|hostaddr|port|dbname|user|password|ssl\w+|connect_timeout|application_name)", RE2::Latin1);
  std::string first;
  if (!RE2::PartialMatch(value, kFirstKey, &first) || !HasLowerCase(name)) return false;
  const bool like_keyword = name.find('_') == std::string_view::npos || RE2::FullMatch(name, kKeyword);
  return (!HasLowerCase(variable) && like_keyword) ||
         (RE2::FullMatch(first, kKeyword) && RE2::FullMatch(name, kKeyword));
}

}  // namespace

bool ValueHoldsAssignment(std::string_view name, std::string_view value) {
  static const RE2 kAssignment(fmt::format(R"(({}+)({})([ \t]*)=)", kFormerBreak, kVariableName),
                               RE2::Latin1);
  static const RE2 kPaddedCredential(R"(\s*(Basic|Bearer) [-\w+/.]+==?\s*)", RE2::Latin1);
  // Only so much of what precedes a name is looked at, to keep the time linear.
  constexpr size_t kLookBehind = 1024;
  if (RE2::FullMatch(value, kPaddedCredential)) return false;
  const bool spaced = name != Trim(name);
  re2::StringPiece rest(value);
  for (re2::StringPiece gap, found, space; RE2::FindAndConsume(&rest, kAssignment, &gap, &found, &space);) {
    std::string_view before = value.substr(0, gap.begin() - value.data());
    // Prose may hold "a = b", but hardly a name with an underscore before it.
    if (!space.empty() && !spaced && found.find('_') == re2::StringPiece::npos) continue;
    if (before.empty() && spaced) continue;
    before.remove_prefix(before.size() - std::min(before.size(), kLookBehind));
    const std::string_view other(found.data(), found.size());
    if (gap != " " || !(ContinuesList(before, other) || ContinuesKeywords(name, value, other))) return true;
  }
  return false;
}

bool CommentHoldsAssignment(std::string_view comment) {
  static const RE2 kAssignment(fmt::format(R"((?:#|{}){}[ \t]*=)", kFormerBreak, kVariableName), RE2::Latin1);
  return RE2::PartialMatch(comment, kAssignment);
}

}  // namespace kvsync::render
