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

bool Print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0)
    return true;
  std::perror("kvsync: cannot write the output");
  return false;
}

}  // namespace kvsync::cli
