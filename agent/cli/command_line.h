#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <map>
#include <memory>

#include "cli/commands.h"

namespace kvsync::cli {

// Every command with its flags. Parsing, the help and completion all go by these definitions.
class CommandLine {
 public:
  // `exec_command` is what `exec` is to run.
  explicit CommandLine(std::vector<std::string> exec_command = {});

  // Adds a command, and gives it with the flags that `run` will get.
  template <typename Flags>
  std::pair<CLI::App&, Flags&> Add(int (*run)(const Flags&), const char* name, const char* help) {
    const auto flags = std::make_shared<Flags>();
    const auto choose = [this, run, flags] { chosen = [run, flags] { return run(*flags); }; };
    return {*app.add_subcommand(name, help)->group(heading_)->callback(choose), *flags};
  }

  // Null if there is no such command.
  const CLI::App* Find(const std::string& name) const;

  CLI::App app;
  // Once `app` has parsed the arguments, this runs their command.
  std::function<int()> chosen = [] { return kUsage; };
  // The short names of the kinds that each command takes as KIND/NAME.
  std::map<const CLI::App*, std::vector<std::string>> kinds;

 private:
  std::string heading_;  // in the help, of the commands that are being added
  // The top level shows these in its help. They are moved behind the command before parsing.
  ClusterFlags leading_flags_;
};

}  // namespace kvsync::cli
