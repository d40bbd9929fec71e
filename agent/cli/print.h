#pragma once

#include <string>
#include <string_view>

#include <vector>
#include "base/result.h"

namespace kvsync::cli {

// With "?" for each control character, so that text from a file or the cluster cannot forge a line or drive
// the terminal.
std::string Printable(std::string_view line);

// Writes one line to standard error.
void Remark(std::string_view line);
// Remarks "Reason: message", and returns kFailure.
int Complain(const Error& error);

// Lays the rows out in columns, as kubectl does. An empty cell shows as "-", unless it is the last of its
// row.
std::string AsTable(const std::vector<std::vector<std::string>>& rows);

// Writes to standard output. If it cannot, says so and returns false.
bool Print(std::string_view text);

}  // namespace kvsync::cli
