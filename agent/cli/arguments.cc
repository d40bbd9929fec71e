#include "cli/arguments.h"

#include <algorithm>

#include "base/text.h"

namespace kvsync::cli {
namespace {

// Before the command is known, a flag may be any command's.
bool TakesValue(const CommandLine& line, const std::string& word) {
  if (line.app.get_option_no_throw(word) != nullptr) return FlagAwaitingValue(line.app, word) != nullptr;
  return !line.app
              .get_subcommands(
                  [&word](const CLI::App* each) { return FlagAwaitingValue(*each, word) != nullptr; })
              .empty();
}

std::string SuggestCommand(const CommandLine& line, const std::string& typed) {
  // What kubectl and flux call the nearest thing.
  for (const auto& [theirs, ours] : {std::pair{"get", "explain"},
                                     {"describe", "explain"},
                                     {"status", "explain"},
                                     {"reconcile", "refresh"},
                                     {"sync", "refresh"}}) {
    if (typed == theirs) return ours;
  }
  std::vector<std::string> names;
  for (const CLI::App* each : line.app.get_subcommands({})) names.push_back(each->get_name());
  const auto longer = std::ranges::find_if(
      names, [&typed](const std::string& name) { return typed.size() > 2 && name.starts_with(typed); });
  return longer != names.end() ? *longer : NearestName(typed, names);
}

}  // namespace

const CLI::Option* FlagAwaitingValue(const CLI::App& command, const std::string& word) {
  const CLI::Option* option = word.starts_with('-') ? command.get_option_no_throw(word) : nullptr;
  return option != nullptr && option->get_items_expected_min() > 0 ? option : nullptr;
}

bool PutCommandFirst(const CommandLine& line, std::vector<std::string>& words) {
  bool found = false;
  for (auto word = words.begin(); word < words.end() && *word != "--"; ++word) {
    if (!word->starts_with('-')) {
      if (!std::exchange(found, true)) std::rotate(words.begin(), word, word + 1);
    } else if (word->size() > 3 && (*word)[2] == '=' && TakesValue(line, word->substr(0, 2))) {
      word->erase(2, 1);
    } else if (word + 1 != words.end() && TakesValue(line, *word)) {
      ++word;
    }
  }
  return found;
}

std::string DescribeUnknownCommand(const CommandLine& line, const std::string& typed) {
  const std::string nearest = SuggestCommand(line, typed);
  return fmt::format("{}: unknown command \"{}\"{}", ProgramName(), Abbreviate(typed, 100),
                     nearest.empty() ? "" : "; did you mean " + nearest + "?");
}

}  // namespace kvsync::cli
