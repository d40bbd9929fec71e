#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <set>
#include <system_error>

#include "base/subprocess.h"
#include "cli/local_secrets.h"
#include "cli/print.h"
#include "cli/program.h"

namespace kvsync::cli {
namespace {

// Linux's limit on one NAME=value, with the NUL after it.
constexpr size_t kMaxVariableBytes = size_t{128} << 10;

// As "NAME=value". Later keys win, as in a pod's envFrom, and all win over the process's own variables.
Result<std::vector<std::string>> EnvironmentWith(const std::vector<LocalSecret>& secrets) {
  std::map<std::string_view, std::string_view> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (const size_t equals = text.find('='); equals != std::string_view::npos)
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  for (const LocalSecret& secret : secrets) {
    for (const auto& [key, value] : secret.data) {
      const char* fault = key.find('=') != std::string::npos                    ? R"(its name has an "=")"
                          : value.Reveal().find('\0') != std::string_view::npos ? "its value has a NUL byte"
                          : key.size() + value.size() + 2 > kMaxVariableBytes   ? "it is larger than 128 KiB"
                                                                                : nullptr;
      if (fault != nullptr) {
        return InvalidValue("{}: key {} cannot be a variable, as {}; leave it out, or use `{} mount`",
                            secret.source, key, fault, ProgramName());
      }
      variables[key] = value.Reveal();
    }
  }
  std::vector<std::string> entries;
  entries.reserve(variables.size());
  for (const auto& [name, value] : variables) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

std::set<int> OpenDescriptors() {
  std::set<int> open;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", error))
    open.insert(static_cast<int>(Value(entry.path().filename().string()).AsInt().value_or(-1)));
  // The listing had one of its own.
  std::erase_if(open, [](int descriptor) { return fcntl(descriptor, F_GETFD) < 0; });
  return open;
}

}  // namespace

int RunExec(const ExecFlags& flags) {
  if (flags.command.empty()) {
    Remark("kvsync exec needs a command after \"--\", as in: kvsync exec -f shop.yaml -- ./migrate");
    return kUsage;
  }
  const std::set<int> inherited = OpenDescriptors();
  const auto secrets = ReadLocalSecrets(flags.local);
  if (!secrets) return kFailure;
  Result<std::vector<std::string>> environment = EnvironmentWith(*secrets);
  if (!environment) return Complain(environment.error());

  // The command gets the caller's descriptors, and none that a library is still closing.
  for (const int descriptor : OpenDescriptors()) {
    if (!inherited.contains(descriptor)) fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  }
  RestoreFileLimit();
  const std::vector<std::string>& command = flags.command;
  // This searches our own PATH, so a key of that name does not choose the program.
  execvpe(command[0].c_str(), NullTerminated(command).data(), NullTerminated(*environment).data());
  const int cause = errno;
  for (std::string& entry : *environment) Wipe(entry);
  Remark(fmt::format("kvsync: cannot run {}: {}", command[0], std::generic_category().message(cause)));
  return cause == ENOENT ? kNoSuchCommand : kCannotRun;
}

}  // namespace kvsync::cli
