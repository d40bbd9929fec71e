#include "render/query.h"

#include <re2/re2.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "base/json.h"
#include "base/text.h"
#include "render/go_float.h"

namespace kvsync::render {
namespace {

// JSON as it was written, since that is how objects and lists are delivered.
using Raw = std::string_view;
using Found = std::optional<SecretBytes>;

// Where the first of `stops` lies that is outside quotes and brackets, and not escaped.
size_t FindOutside(std::string_view text, std::string_view stops, bool in_json) {
  int depth = 0;
  bool quoted = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\\') {
      ++at;
    } else if (quoted || (c == '"' && (in_json || depth > 0))) {
      quoted ^= c == '"';
    } else if (depth == 0 && stops.find(c) != std::string_view::npos) {
      return at;
    } else if (in_json ? c == '[' || c == '{' : c == '(' && (depth > 0 || (at > 0 && text[at - 1] == '#'))) {
      ++depth;
    } else if (depth > 0 && (in_json ? c == ']' || c == '}' : c == ')')) {
      --depth;
    }
  }
  return text.size();
}

std::string_view After(std::string_view text, size_t at) {
  return text.substr(std::min(text.size(), at + 1));
}

SecretBytes Unquoted(Raw raw) { return SecretBytes(ParseJson(raw).value_or(Value()).text()); }

struct RawChild {
  Raw name;  // with its quotes; empty in a list
  Raw value;
};

std::vector<RawChild> RawChildren(Raw raw) {
  std::vector<RawChild> children;
  if (!raw.starts_with('[') && !raw.starts_with('{')) return children;
  for (Raw rest = Trim(raw.substr(1, raw.size() - 2)); !rest.empty();) {
    const size_t end = FindOutside(rest, ",", true);
    const Raw item = rest.substr(0, end);
    const size_t colon = FindOutside(item, ":", true);
    children.push_back(raw[0] == '[' ? RawChild{"", Trim(item)}
                                     : RawChild{Trim(item.substr(0, colon)), Trim(After(item, colon))});
    rest = After(rest, end);
  }
  return children;
}

SecretBytes RawList(const std::vector<SecretBytes>& items) {
  size_t size = 2;
  for (const SecretBytes& item : items) size += item.size() + 1;
  std::string list = "[";
  list.reserve(size);
  for (const SecretBytes& item : items) list.append(list.size() > 1 ? "," : "").append(item.Reveal());
  list += ']';
  return SecretBytes(std::move(list));
}

// "*" and "?" are wildcards, and a backslash makes the next character plain.
std::string WildcardRegex(std::string_view pattern) {
  std::string regex = "(?s)";
  for (size_t at = 0; at < pattern.size(); ++at) {
    const bool escaped = pattern[at] == '\\' && at + 1 < pattern.size();
    const char c = pattern[escaped ? ++at : at];
    regex += !escaped && c == '*' ? ".*" : !escaped && c == '?' ? "." : RE2::QuoteMeta(std::string(1, c));
  }
  return regex;
}

template <typename T>
bool Ordered(const T& left, std::string_view test, const T& right) {
  if (test == "=" || test == "==") return left == right;
  if (test == "!=") return left != right;
  if (test.starts_with('<')) return left < right || (test == "<=" && left == right);
  return test.starts_with('>') && (left > right || (test == ">=" && left == right));
}

void CompileWildcards(std::optional<RE2>& regex, std::string_view wildcards, RewriteLimit& limit) {
  limit.left -= 5'000 + 500 * std::ssize(wildcards);
  regex.emplace(WildcardRegex(wildcards), RE2::Quiet);
}

bool FitsWildcards(std::string_view text, const RE2& regex, RewriteLimit& limit) {
  limit.left -= std::ssize(text) * regex.ProgramSize();
  return !limit.exhausted() && RE2::FullMatch(text, regex);
}

Found Follow(Raw raw, std::string_view path, RewriteLimit& limit);

// What stands between the brackets of #(...).
class Condition {
 public:
  Condition(std::string_view text, RewriteLimit& limit) : limit_(limit) {
    const size_t at = FindOutside(text, "!=<>%", false);
    path_ = Trim(text.substr(0, at));
    test_ = text.substr(at, text.find_first_not_of("!=<>%", at) - at);
    const std::string_view operand = Trim(text.substr(at + test_.size()));
    operand_ = operand.starts_with('"') ? Unquoted(operand).Reveal() : operand;
    if (test_.ends_with('%')) CompileWildcards(like_, operand_, limit);
  }

  bool Holds(Raw item) const {
    const bool scalar = item[0] != '{' && item[0] != '[';
    if (scalar && !path_.empty()) return false;
    const Found found = scalar ? SecretBytes(std::string(item)) : Follow(item, path_, limit_);
    if (!found || test_.empty()) return found.has_value();
    const Raw value = found->Reveal();
    if (value[0] == '"') {
      const SecretBytes text = Unquoted(value);
      return like_ ? FitsWildcards(text.Reveal(), *like_, limit_) == (test_ == "%")
                   : Ordered<Raw>(text.Reveal(), test_, operand_);
    }
    if (value == "true" || value == "false") return Ordered<Raw>(value, test_, operand_);
    if (value.find_first_of("n{[") == 0) return false;
    return Ordered(std::strtod(std::string(value).c_str(), nullptr), test_,
                   std::strtod(operand_.c_str(), nullptr));
  }

 private:
  RewriteLimit& limit_;
  std::string_view path_;
  std::string_view test_;
  std::string operand_;
  std::optional<RE2> like_;
};

constexpr const char* kModifiers = "@(this|valid|reverse|keys|values|flatten|fromstr)";

Found Modify(Raw raw, std::string_view modifier) {
  const bool object = raw[0] == '{';
  const bool list = raw[0] == '[';
  std::vector<SecretBytes> items;
  const auto add = [&items](Raw item) { items.emplace_back(std::string(item)); };
  if (modifier == "@fromstr" && raw[0] == '"') {
    const SecretBytes text = Unquoted(raw);
    return ParseJson(text.Reveal()) ? Found(std::string(Trim(WithoutBom(text.Reveal())))) : std::nullopt;
  }
  if (modifier == "@this" || modifier == "@valid" || modifier == "@fromstr" ||
      (modifier == "@values" && list))
    return SecretBytes(std::string(raw));
  if (modifier == "@keys" || modifier == "@values" ? !object : !list) return std::nullopt;
  for (const RawChild& child : RawChildren(raw)) {
    if (modifier != "@flatten" || child.value[0] != '[') {
      add(modifier == "@keys" ? child.name : child.value);
    } else if (const Raw inner = Trim(child.value.substr(1, child.value.size() - 2)); !inner.empty()) {
      add(inner);
    }
  }
  if (modifier == "@reverse") std::ranges::reverse(items);
  return RawList(items);
}

// `rest` is the path after the step, if there is any.
Found FollowInList(const std::vector<RawChild>& items, std::string_view step,
                   std::optional<std::string_view> rest, RewriteLimit& limit) {
  const auto onward = [&rest, &limit](Raw item) {
    return rest ? Follow(item, *rest, limit) : SecretBytes(std::string(item));
  };
  if (step == "#" && !rest) return SecretBytes(std::to_string(items.size()));
  if (!step.starts_with('#')) {
    const int64_t index = RE2::FullMatch(step, R"(\d+)") ? Value(step).AsInt().value_or(-1) : -1;
    return index >= 0 && index < std::ssize(items) ? onward(items[index].value) : std::nullopt;
  }
  const bool all = step.ends_with('#');
  std::optional<Condition> condition;
  if (std::string_view text = step.substr(1, step.size() - (all ? 2 : 1)); step != "#") {
    if (!text.starts_with('(') || !text.ends_with(')')) return std::nullopt;
    condition.emplace(text.substr(1, text.size() - 2), limit);
  }
  std::vector<SecretBytes> results;
  for (const RawChild& item : items) {
    if (condition && !condition->Holds(item.value)) continue;
    Found found = onward(item.value);
    if (!all) return found;
    if (found) results.push_back(*found);
  }
  return all ? Found(RawList(results)) : std::nullopt;
}

Found Follow(Raw raw, std::string_view path, RewriteLimit& limit) {
  // What it costs to take one value apart, in the limit's unit.
  constexpr int64_t kCostOfValue = 50;
  limit.left -= kCostOfValue + std::ssize(raw) + std::ssize(path);
  if (limit.exhausted()) return std::nullopt;
  if (const size_t pipe = FindOutside(path, "|", false); pipe < path.size()) {
    const Found left = Follow(raw, path.substr(0, pipe), limit);
    return left ? Follow(left->Reveal(), After(path, pipe), limit) : left;
  }
  const size_t dot = FindOutside(path, ".", false);
  const std::string_view step = path.substr(0, dot);
  const auto rest = dot < path.size() ? std::optional(After(path, dot)) : std::nullopt;
  if (static const RE2 kModifier(kModifiers); RE2::FullMatch(step, kModifier)) {
    limit.left -= kCostOfValue * std::ranges::count(raw, ',');
    const Found modified = Modify(raw, step);
    return modified && rest ? Follow(modified->Reveal(), *rest, limit) : modified;
  }
  const std::vector<RawChild> children = RawChildren(raw);
  limit.left -= kCostOfValue * std::ssize(children);
  if (raw[0] == '[') return FollowInList(children, step, rest, limit);
  std::optional<RE2> pattern;
  if (!children.empty() && step.find_first_of("*?\\") != std::string_view::npos)
    CompileWildcards(pattern, step, limit);
  for (const RawChild& child : children) {
    const SecretBytes name = Unquoted(child.name);
    if (pattern ? !FitsWildcards(name.Reveal(), *pattern, limit) : name.Reveal() != step) continue;
    if (Found found = rest ? Follow(child.value, *rest, limit) : SecretBytes(std::string(child.value)))
      return found;
  }
  return std::nullopt;
}

}  // namespace

Result<Found> RunQuery(std::string_view json, std::string_view path, RewriteLimit& limit) {
  const Found found =
      UnsupportedInQuery(path).empty() ? Follow(Trim(WithoutBom(json)), path, limit) : std::nullopt;
  if (limit.exhausted()) return InvalidValue("too much matching for one resource; simplify `property`");
  if (!found) return std::nullopt;
  const Raw raw = found->Reveal();
  if (raw[0] == '"' || raw == "null") return Unquoted(raw);
  // A number is read as a float64, unless it is written as a whole one.
  const bool as_float = raw.find_first_of("-0123456789") == 0 && raw.find_first_of(".eE") != Raw::npos;
  return as_float ? SecretBytes(GoDecimal(std::strtod(std::string(raw).c_str(), nullptr))) : found;
}

std::string UnsupportedInQuery(std::string_view path) {
  constexpr int kMaxConditions = 8;
  static const RE2 kOtherModifier("(@(pretty|ugly|join|tostr|group|dig)|" + std::string(kModifiers) + ":).*");
  static const RE2 kTilde(R"([=<>]\s*~)");
  if (path.starts_with("..")) return "JSON lines";
  if (RE2::PartialMatch(path, kTilde)) return "a comparison with ~";
  if (std::ranges::count(path, '(') + std::ranges::count(path, '@') > kMaxConditions)
    return fmt::format("more than {} conditions and modifiers", kMaxConditions);
  for (size_t end = 0; !path.empty(); path = After(path, end)) {
    end = FindOutside(path, ".|", false);
    const std::string_view step = path.substr(0, end);
    if (step.find_first_of("[{!") == 0) return "a multipath or a literal";
    if (step.starts_with("#[")) return "a condition in square brackets";
    if (RE2::FullMatch(step, kOtherModifier)) return "the modifier " + Abbreviate(step, 40);
  }
  return "";
}

}  // namespace kvsync::render
