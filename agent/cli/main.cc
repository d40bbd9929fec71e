#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "base/subprocess.h"
#include "cli/arguments.h"
#include "cli/completion.h"
#include "cli/print.h"
#include "cli/program.h"

namespace kvsync::cli {
namespace {

// The node server is a program of its own, so that no other command loads protobuf. `words` start at "node".
int ExecNode(std::vector<std::string> words) {
  words[0] = ProgramBeside("kvsync-node");
  execv(words[0].c_str(), NullTerminated(words).data());
  fmt::print(stderr, "kvsync: cannot run {}: {}\n", words[0], std::generic_category().message(errno));
  return kFailure;
}

int Run(std::string_view path, std::vector<std::string> words) {
  // kubectl runs a plugin's completion under this name.
  if (NoteInvokedName(path) == "kubectl_complete-kvsync") return RunComplete(std::move(words));
  if (!words.empty() && words[0] == "__complete") return RunComplete({words.begin() + 1, words.end()});

  // For exec, what follows "--" is the command's, whatever it looks like.
  const auto dashes = std::ranges::find(words, "--");
  CommandLine line({dashes == words.end() ? dashes : dashes + 1, words.end()});
  bool has_command = PutCommandFirst(line, words);
  if (has_command && words[0] == "help") {
    words[0] = "--help";
    has_command = PutCommandFirst(line, words);
  }

  if (words.empty()) {
    fmt::print(stderr, "{}: a command is needed.\n\n{}", ProgramName(), line.app.help());
    return kUsage;
  }
  if (has_command && line.Find(words[0]) == nullptr) {
    Remark(DescribeUnknownCommand(line, words[0]));
    Remark(fmt::format("Run '{} --help' for the list of commands.", ProgramName()));
    return kUsage;
  }
  if (words[0] == "node") return ExecNode(std::move(words));
  if (words[0] == "exec") words.erase(dashes, words.end());
  if (const auto code = ParseFlags(line.app, std::move(words))) return *code;
  return line.chosen();
}

}  // namespace
}  // namespace kvsync::cli

// NOLINTNEXTLINE(bugprone-exception-escape): only a bug or a lack of memory throws here, and should abort.
int main(int argc, char** argv) {
  kvsync::cli::PrepareProcess();
  return kvsync::cli::Run(argv[0], {argv + 1, argv + argc});
}
