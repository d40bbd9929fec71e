#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>
#include <string>
#include <vector>

#include "outputs/flex/host/driver.h"

namespace {

// Keeps the text in one piece in the program, which an optimiser otherwise need not.
[[gnu::used, gnu::retain]] const char* const kSignature = kvsync::outputs::flex::kNoAnswer;

std::string OwnDirectory() {
  std::array<char, PATH_MAX> buffer{};
  if (readlink("/proc/self/exe", buffer.data(), buffer.size() - 1) < 0) return ".";
  const std::string path = buffer.data();
  return path.substr(0, path.rfind('/'));
}

}  // namespace

// The kubelet parses standard output and standard error as one JSON object, so nothing else may be printed.
int main(int argc, char** argv) {
  namespace flex = kvsync::outputs::flex;
  // The arguments hold a Secret, which a core dump would put on the disk.
  prctl(PR_SET_DUMPABLE, 0);
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const std::string reply = flex::RunDriver(arguments, {.directory = OwnDirectory()});
  std::puts(reply.c_str());
  // The kubelet takes the outcome from the JSON. After any other exit code it also logs the arguments.
  return 0;
}
