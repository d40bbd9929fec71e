#pragma once

#include <optional>
#include <string>

#include "cli/commands.h"

namespace CLI {  // NOLINT(readability-identifier-naming): the library's
class App;
class Option;
}  // namespace CLI

// What the main functions have in common.
namespace kvsync::cli {

// Call first.
void PrepareProcess();
// Takes the name that the program was started under, from which ProgramName follows. Returns its base name.
std::string NoteInvokedName(std::string_view path);
// Call before the process becomes another program. Core dumps stay off.
void RestoreFileLimit();

// A flag with a value, which the help calls `placeholder`.
CLI::Option* AddFlag(CLI::App& command, const char* name, const char* placeholder, std::string& value,
                     const std::string& help);
// As AddFlag, but the value must not be empty, which is what a shell gives for a variable that is not set.
CLI::Option* AddNameFlag(CLI::App& command, const char* name, const char* placeholder, std::string& value,
                         const std::string& help);
void AddClusterChoice(CLI::App& command, kube::ClusterChoice& choice);
void AddNodeFlags(CLI::App& command, NodeFlags& flags);
void AddSettingsFlags(CLI::App& command, ServerFlags& flags, const std::string& default_log_level);
void AddServerFlags(CLI::App& command, ServerFlags& flags,
                    const std::string& default_metrics_address = ":8080");

inline constexpr const char* kNodeHelp = "Serve CSI volumes and FlexVolumes to the kubelet.";

// `words` are the arguments, without the program. Gives the exit code if there is nothing to run.
std::optional<int> ParseFlags(CLI::App& app, std::vector<std::string> words);

// The path of another of our programs, which lie in one directory.
std::string ProgramBeside(const std::string& name);

}  // namespace kvsync::cli
