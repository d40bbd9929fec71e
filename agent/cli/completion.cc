#include "cli/completion.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "base/descriptor.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/cluster_session.h"
#include "cli/print.h"
#include "explain/explain.h"
#include "kube/kinds.h"

namespace kvsync {
extern const std::string_view kBashCompletion;
extern const std::string_view kZshCompletion;
extern const std::string_view kFishCompletion;
}  // namespace kvsync

namespace kvsync::cli {
namespace {

constexpr Duration kCompletionLimit = std::chrono::seconds(2);

// Cobra's directives.
constexpr int kOfferFiles = 0;
constexpr int kNoSpace = 2;
constexpr int kNoFiles = 4;
constexpr int kOfferFolders = 16;

struct Offer {
  struct Candidate {
    std::string word;
    std::string description;
  };

  static Offer Of(const std::vector<std::string>& words, const std::string& prefix = "") {
    Offer offer;
    for (const std::string& word : words) offer.candidates.push_back({prefix + word});
    return offer;
  }

  std::vector<Candidate> candidates;
  int directive = kNoFiles;
};

// What the words before the cursor say.
struct TypedLine {
  const CLI::App* command = nullptr;     // the top level, until a command is named
  const CLI::Option* pending = nullptr;  // the flag whose value is being completed
  std::vector<std::string> positionals;
  ClusterFlags cluster;
};

// Splits "--context=prod" and "-nshop". The flag is null if the word is not such a pair.
std::pair<const CLI::Option*, std::string> FlagWithValue(const CLI::App& command, const std::string& word) {
  const size_t end = word.starts_with("--") ? word.find('=') : 2;
  if (end >= word.size()) return {};
  return {FlagAwaitingValue(command, word.substr(0, end)), word.substr(word[end] == '=' ? end + 1 : end)};
}

void NoteValue(const CLI::Option& flag, const std::string& value, ClusterFlags& cluster) {
  if (flag.check_lname("namespace")) cluster.ns = value;
  if (flag.check_lname("context")) cluster.choice.context = value;
  // The shell has not expanded the line yet.
  if (flag.check_lname("kubeconfig"))
    cluster.choice.kubeconfig = value.starts_with("~/") ? Env("HOME") + value.substr(1) : value;
}

TypedLine ReadTyped(const CLI::App& command, std::span<const std::string> words) {
  TypedLine typed{&command};
  for (const std::string& word : words) {
    if (typed.pending != nullptr) {
      NoteValue(*std::exchange(typed.pending, nullptr), word, typed.cluster);
    } else if (!word.starts_with('-')) {
      typed.positionals.push_back(word);
    } else if (const auto [flag, value] = FlagWithValue(command, word); flag != nullptr) {
      NoteValue(*flag, value, typed.cluster);
    } else {
      typed.pending = FlagAwaitingValue(command, word);
    }
  }
  return typed;
}

// A kubeconfig's plugin could otherwise prompt through /dev/tty. A session's leader would hang up by this.
void LeaveTerminal() {
  if (getsid(0) == getpid()) return;
  if (const Fd terminal(open("/dev/tty", O_RDONLY | O_CLOEXEC)); terminal.get() >= 0)
    ioctl(terminal.get(), TIOCNOTTY);
}

std::vector<std::string> NamesInCluster(const ClusterFlags& flags, const kube::Type& type) {
  LeaveTerminal();
  std::vector<std::string> names;
  const Result<ClusterSession> session = ClusterSession::OpenBriefly(flags, kCompletionLimit);
  if (!session) return names;
  const bool namespaced = !kube::IsClusterScoped(type) && type.kind != kube::kNamespace.kind;
  std::ignore = session->cluster().ListNames(type, namespaced ? session->ns : "", names);
  return names;
}

// Goes by the placeholder that the help shows, such as FILE or FORMAT:{text,json}.
Offer OfferValues(const CLI::Option& option, const ClusterFlags& cluster) {
  const std::string placeholder = option.get_type_name();
  if (placeholder == "FILE" || placeholder == "PATH") return {.directive = kOfferFiles};
  if (placeholder == "DIR") return {.directive = kOfferFolders};
  if (placeholder == "NAMESPACE") return Offer::Of(NamesInCluster(cluster, kube::kNamespace));
  if (placeholder == "CONTEXT") {
    const auto sources = kube::ConfigSources::FromEnvironment({.kubeconfig = cluster.choice.kubeconfig});
    return Offer::Of(kube::ListContexts(sources).value_or(std::vector<std::string>()));
  }
  Offer offer;
  if (const size_t brace = placeholder.find('{'); brace != std::string::npos) {
    const std::string choices = placeholder.substr(brace + 1, placeholder.find('}') - brace - 1);
    for (const std::string_view choice : Split(choices, ','))
      offer.candidates.push_back({std::string(choice)});
  }
  return offer;
}

Offer OfferFlags(const CLI::App& command) {
  Offer offer;
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames())
      offer.candidates.push_back({"--" + name, option->get_description()});
    for (const std::string& name : option->get_snames())
      offer.candidates.push_back({"-" + name, option->get_description()});
  }
  return offer;
}

Offer OfferCommands(const CommandLine& line) {
  Offer offer;
  for (const CLI::App* each : line.app.get_subcommands({}))
    offer.candidates.push_back({each->get_name(), each->get_description()});
  return offer;
}

// A kind's long name is offered once its short name no longer fits.
Offer OfferKinds(const std::vector<std::string>& kinds, const std::string& partial) {
  Offer offer{.directive = kNoFiles | kNoSpace};
  for (const std::string& kind : kinds) {
    const std::string_view long_name = explain::TypeCalled(kind)->kind;
    offer.candidates.push_back(
        {(kind.starts_with(partial) ? kind : Lower(long_name)) + "/", std::string(long_name)});
  }
  return offer;
}

// Both KIND/NAME and KIND NAME.
Offer OfferSubjects(const std::vector<std::string>& kinds, const TypedLine& typed,
                    const std::string& partial) {
  const bool joined = typed.positionals.empty();
  if (joined && partial.find('/') == std::string::npos) return OfferKinds(kinds, partial);
  if (!joined && (typed.positionals.size() > 1 || typed.positionals[0].find('/') != std::string::npos))
    return {};
  const std::string kind = joined ? partial.substr(0, partial.find('/')) : typed.positionals[0];
  const Result<kube::Type> type = explain::TypeCalled(kind);
  const auto is_it = [&type](const std::string& each) {
    return explain::TypeCalled(each)->kind == type->kind;
  };
  if (!type || std::ranges::none_of(kinds, is_it)) return {};
  return Offer::Of(NamesInCluster(typed.cluster, *type), joined ? kind + "/" : "");
}

Offer OfferArguments(const CommandLine& line, const TypedLine& typed, const std::string& partial) {
  const CLI::App& command = *typed.command;
  if (const auto kinds = line.kinds.find(&command); kinds != line.kinds.end())
    return OfferSubjects(kinds->second, typed, partial);
  if (!typed.positionals.empty()) return {};
  if (&command == &line.app || command.get_name() == "help") return OfferCommands(line);
  const auto positionals =
      command.get_options([](const CLI::Option* each) { return each->get_positional(); });
  return positionals.empty() ? OfferFlags(command) : OfferValues(*positionals.front(), typed.cluster);
}

// Takes any "--flag=" off `partial`, as candidates are given without it.
Offer OfferFor(std::vector<std::string> words, std::string& partial) {
  // What follows is the command that `exec` runs.
  if (std::ranges::count(words, "--") > 0) return {.directive = kOfferFiles};
  const CommandLine line;
  const bool has_command = PutCommandFirst(line, words);
  const CLI::App* command = has_command ? line.Find(words.front()) : &line.app;
  if (command == nullptr) return {};
  const TypedLine typed = ReadTyped(*command, std::span(words).subspan(has_command ? 1 : 0));

  if (typed.pending != nullptr) return OfferValues(*typed.pending, typed.cluster);
  if (!partial.starts_with('-')) return OfferArguments(line, typed, partial);
  const auto [flag, value] = FlagWithValue(*command, partial);
  if (flag == nullptr || partial.find('=') == std::string::npos) return OfferFlags(*command);
  partial = value;
  return OfferValues(*flag, typed.cluster);
}

}  // namespace

int RunComplete(std::vector<std::string> words) {
  if (words.empty()) words.emplace_back();
  std::string partial = words.back();
  words.pop_back();
  const Offer offer = OfferFor(std::move(words), partial);
  std::string text;
  for (const auto& [word, description] : offer.candidates) {
    if (word.starts_with(partial))
      text += fmt::format("{}{}{}\n", Printable(word), description.empty() ? "" : "\t", description);
  }
  return Print(fmt::format("{}:{}\n", text, offer.directive)) ? kSuccess : kFailure;
}

int RunCompletion(const std::string& shell) {
  return Print(shell == "bash"  ? kBashCompletion
               : shell == "zsh" ? kZshCompletion
                                : kFishCompletion)
             ? kSuccess
             : kFailure;
}

}  // namespace kvsync::cli
