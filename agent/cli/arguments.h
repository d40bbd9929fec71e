#pragma once

#include "cli/command_line.h"

// The habits of kubectl's users that the parsing library does not have.
namespace kvsync::cli {

// The flag that a word such as "-n" or "--output" names, if it takes the next word as its value. Else null.
const CLI::Option* FlagAwaitingValue(const CLI::App& command, const std::string& word);

// Moves the command ahead of any flags that precede it, and reads "-n=shop" as "-nshop". Returns whether the
// words have a command, which may be an unknown one.
bool PutCommandFirst(const CommandLine& line, std::vector<std::string>& words);

// Says that there is no such command, and which one may have been meant.
std::string DescribeUnknownCommand(const CommandLine& line, const std::string& typed);

}  // namespace kvsync::cli
