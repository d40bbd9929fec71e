#include "cli/print.h"

#include <algorithm>
#include <cctype>
#include <cstdio>

#include "cli/commands.h"

namespace kvsync::cli {

std::string Printable(std::string_view line) {
  std::string text(line);
  std::ranges::replace_if(
      text, [](unsigned char c) { return std::iscntrl(c) != 0; }, '?');
  return text;
}

void Remark(std::string_view line) { std::fputs((Printable(line) + "\n").c_str(), stderr); }

int Complain(const Error& error) {
  Remark(error.Within(ReasonName(error.reason)).message());
  return kFailure;
}

std::string AsTable(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths(rows.front().size(), 1);
  for (const std::vector<std::string>& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    std::string line;
    for (size_t i = 0; i + 1 < row.size(); ++i)
      line += fmt::format("{:<{}}   ", row[i].empty() ? "-" : row[i], widths[i]);
    line += row.back();
    line.erase(line.find_last_not_of(' ') + 1);
    text.append(Printable(line)).append("\n");
  }
  return text;
}

bool Print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0)
    return true;
  std::perror("kvsync: cannot write the output");
  return false;
}

}  // namespace kvsync::cli
