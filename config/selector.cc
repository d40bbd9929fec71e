#include "config/settings.h"

#include <algorithm>
#include <tuple>

#include "api/schema.h"
#include "base/text.h"

namespace kvsync::config {
namespace {

using Requirement = api::LabelSelector::Requirement;

constexpr std::string_view kName = "[A-Za-z0-9]([-._A-Za-z0-9]{0,61}[A-Za-z0-9])?";

bool IsKey(std::string_view text) {
  return api::MatchesPattern(text, fmt::format("^([a-z0-9]([-.a-z0-9]{{0,251}}[a-z0-9])?/)?{}$", kName));
}

bool IsLabelValue(std::string_view text) { return api::MatchesPattern(text, fmt::format("^({})?$", kName)); }

// Drops `word`, and the white space after it, from the front of `text` if it is there.
bool Take(std::string_view& text, std::string_view word) {
  if (!text.starts_with(word)) return false;
  text = Trim(text.substr(word.size()));
  return true;
}

std::optional<Requirement> ParseRequirement(std::string_view text) {
  const bool absent = Take(text, "!");
  Requirement parsed{.key = std::string(text.substr(0, text.find_first_of("=! \t\r\n"))), .negated = absent};
  Take(text, parsed.key);
  if (!IsKey(parsed.key) || (absent && !text.empty())) return std::nullopt;
  if (text.empty()) return parsed;

  parsed.negated = text.starts_with("!=") || text.starts_with("notin");
  if (Take(text, "==") || Take(text, "=") || Take(text, "!=")) {
    parsed.values.emplace_back(text);
  } else if ((Take(text, "in") || Take(text, "notin")) && Take(text, "(") && text.ends_with(')')) {
    text.remove_suffix(1);
    if (text.empty()) return std::nullopt;
    for (const std::string_view value : Split(text, ',')) parsed.values.emplace_back(Trim(value));
  } else {
    return std::nullopt;
  }
  if (!std::ranges::all_of(parsed.values, IsLabelValue)) return std::nullopt;
  std::ranges::sort(parsed.values);
  return parsed;
}

}  // namespace

Result<api::LabelSelector> ParseSelector(std::string_view text) {
  api::LabelSelector selector;
  if (Trim(text).empty()) return selector;
  bool in_list = false;
  for (size_t begin = 0, end = 0; end <= text.size(); ++end) {
    if (end < text.size()) {
      in_list = text[end] == '(' || (in_list && text[end] != ')');
      if (in_list || text[end] != ',') continue;
    }
    const std::string_view part = Trim(text.substr(begin, end - begin));
    std::optional<Requirement> requirement = ParseRequirement(part);
    if (!requirement) {
      return InvalidSpec(
          "cannot read \"{}\"; write a label selector such as shard=a, shard!=a, !shard or shard in (a,b)",
          Abbreviate(part, 80));
    }
    selector.requirements.push_back(std::move(*requirement));
    begin = end + 1;
  }
  std::ranges::sort(selector.requirements, {},
                    [](const Requirement& each) { return std::tie(each.key, each.values, each.negated); });
  return selector;
}

}  // namespace kvsync::config
