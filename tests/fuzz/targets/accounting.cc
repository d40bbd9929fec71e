#include "tests/fuzz/accounting.h"

#include <algorithm>
#include <cctype>

#include "base/json.h"
#include "base/text.h"
#include "base/yaml.h"
#include "render/dotenv.h"
#include "tests/fuzz/fuzz.h"

namespace kvsync::fuzz {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr std::string_view kWordCharacters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

// A run of letters and digits, and the rest of its line on either side.
struct Word {
  std::string_view before;
  std::string_view text;
  std::string_view after;
};

bool TreeHolds(const Value& tree, std::string_view word) {
  return tree.name().find(word) != kNowhere || tree.text().find(word) != kNowhere ||
         std::ranges::any_of(tree.children(), [word](const Value& child) { return TreeHolds(child, word); });
}

bool IsNested(const Value& tree) {
  return std::ranges::any_of(tree.children(), [](const Value& child) { return !child.children().empty(); });
}

template <typename IsSyntax>
void CheckWords(std::string_view text, const Value& tree, IsSyntax is_syntax) {
  for (size_t begin = 0, end = 0; (begin = text.find_first_of(kWordCharacters, end)) != kNowhere;) {
    end = std::min(text.find_first_not_of(kWordCharacters, begin), text.size());
    const size_t line = text.find_last_of("\r\n", begin) + 1;
    const Word word{text.substr(line, begin - line), text.substr(begin, end - begin),
                    text.substr(end, text.find_first_of("\r\n", end) - end)};
    // An escape changes the word that it starts.
    FUZZ_CHECK(word.before.ends_with('\\') || TreeHolds(tree, word.text) || is_syntax(word));
  }
}

bool IsInComment(const Word& word) {
  return word.before.starts_with('#') || word.before.find(" #") != kNowhere ||
         word.before.find("\t#") != kNowhere;
}

// Whether the text is one line such as `a=1 b=2`.
bool IsFlattened(std::string_view text) {
  const std::vector<std::string_view> parts = Split(text, ' ');
  return parts.size() > 1 && std::ranges::all_of(parts, [](std::string_view part) {
           const size_t mark = part.find_first_not_of(kWordCharacters);
           return mark != 0 && mark != kNowhere && part[mark] == '=' &&
                  part.find_first_not_of(kWordCharacters, mark + 1) == kNowhere;
         });
}

}  // namespace

void CheckJsonAccounted(std::string_view text) {
  if (const Result<Value> tree = ParseJson(text)) {
    CheckWords(text, *tree, [](const Word& word) { return word.text == "null"; });
  }
}

void CheckYamlAccounted(std::string_view text) {
  const Result<Value> tree = ParseYamlSecret(text);
  FUZZ_CHECK(!Leaks(tree));
  // A merge may replace members on purpose.
  if (!tree || text.find("<<") != kNowhere) return;
  CheckWords(WithoutBom(text), *tree, [&](const Word& word) {
    const std::string_view token = word.before.substr(word.before.find_last_of(" \t[{,") + 1);
    const auto has = [token](std::string_view part) { return token.find(part) != kNowhere; };
    if (has("&") && !IsInComment(word)) {
      // An anchor needs an alias, unless it ends the line before a block.
      const std::string_view rest =
          Trim(word.after.substr(std::min(word.after.find(' '), word.after.size())));
      const bool has_block =
          IsNested(*tree) || tree->IsArray() || Trim(word.before) == token || word.before.starts_with("---");
      return text.find('*') != kNowhere ||
             ((rest.empty() || rest.starts_with('#') || rest.starts_with("!!")) && has_block);
    }
    const bool indentation =
        (has("|") || has(">")) && std::isdigit(static_cast<unsigned char>(word.text[0])) != 0;
    return IsInComment(word) || word.before.starts_with('%') || has("*") || has("!!") || indentation ||
           Lower(word.text) == "null";
  });
}

void CheckDotenvAccounted(std::string_view text) {
  const Result<Value> variables = render::ParseDotenv(text);
  if (!variables) return;
  FUZZ_CHECK(!IsFlattened(text));
  CheckWords(WithoutBom(text), *variables,
             [](const Word& word) { return word.text == "export" || IsInComment(word); });
}

}  // namespace kvsync::fuzz
