// Boost.Process 1.74 is not used. It prefers a program in the working directory to one in PATH, and it
// reports a failed start as a success once it is told to close inherited descriptors.

#include "base/subprocess.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>

#include "base/file.h"

namespace kvsync {
namespace {

constexpr size_t kMaxOutputBytes = size_t{1} << 20;
// How often a quiet child is checked for having exited.
constexpr int kPollMilliseconds = 10;

Failure Failed(const Command& command, std::string_view what) {
  return Fail(Reason::kCredentialNotFound, Next::kRetry, "the command \"{}\" {}",
              command.arguments.empty() ? "" : command.arguments.front(), what);
}

Failure CannotStart(const Command& command, int error) {
  return Failed(command, fmt::format("cannot start: {}", std::generic_category().message(error)));
}

std::vector<std::string> EnvironmentWith(const StringMap& overrides) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!overrides.contains(text.substr(0, text.find('=')))) entries.emplace_back(text);
  }
  for (const auto& [name, value] : overrides) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

// The child inherits no other descriptor, and no blocked or ignored signal. Unless it is attended, it leads a
// new process group.
Result<pid_t> Spawn(const Command& command, const Fd& output) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  const bool arranged = posix_spawn_file_actions_adddup2(&files, output.get(), STDOUT_FILENO) == 0 &&
                        (command.shares_input || posix_spawn_file_actions_addopen(
                                                     &files, STDIN_FILENO, "/dev/null", O_RDONLY, 0) == 0) &&
                        (command.attended || posix_spawn_file_actions_addopen(
                                                 &files, STDERR_FILENO, "/dev/null", O_WRONLY, 0) == 0) &&
                        posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1) == 0;

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  constexpr int16_t kResetSignals = POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK;
  constexpr int16_t kDetach = kResetSignals | POSIX_SPAWN_SETPGROUP;
  posix_spawnattr_setflags(&attributes, command.attended ? kResetSignals : kDetach);
  sigset_t signals;
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);

  std::vector<std::string> environment = EnvironmentWith(command.environment);
  pid_t child = 0;
  const int error =
      !arranged ? ENOMEM
                : posix_spawnp(&child, command.arguments.front().c_str(), &files, &attributes,
                               NullTerminated(command.arguments).data(), NullTerminated(environment).data());
  std::ranges::for_each(environment, Wipe);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) return CannotStart(command, error);
  return child;
}

// Appends what the pipe holds, waiting for it that long at most. Returns whether there was any.
bool ReadSome(Fd& pipe, int milliseconds, std::string& output) {
  pollfd readable{pipe.get(), POLLIN, 0};  // once the pipe is closed, this only waits
  if (poll(&readable, 1, milliseconds) <= 0) return false;
  const ssize_t size = ReadBlock(pipe, output);
  if (size == 0) pipe = Fd();
  return size > 0;
}

// Leaves the child to be reaped, so that its id cannot pass to another process before it is signalled.
bool HasExited(pid_t child) {
  siginfo_t info{};
  return waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

// Ends at the child's exit, not at the pipe's end, which a daemon that it started may hold open.
Result<> Collect(const Command& command, pid_t child, Fd& pipe, std::string& output) {
  const TimePoint deadline = std::chrono::steady_clock::now() + command.timeout;
  while (output.size() <= kMaxOutputBytes) {
    const bool exited = HasExited(child);
    if (!ReadSome(pipe, exited ? 0 : kPollMilliseconds, output) && exited) return {};
    if (!command.attended && std::chrono::steady_clock::now() >= deadline) {
      return Failed(command,
                    fmt::format("did not finish within {:g}s, and was killed; run it by hand to see why",
                                Seconds(command.timeout)));
    }
  }
  return Failed(command, "printed more than 1 MiB, and was killed");
}

}  // namespace

Result<SecretBytes> RunCommand(const Command& command) {
  if (command.arguments.empty()) return CannotStart(command, ENOENT);
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return CannotStart(command, errno);
  Fd reading(ends[0]);
  const pid_t child = KVSYNC_UNWRAP(Spawn(command, Fd(ends[1])));

  std::string text;
  const Result<> collected = Collect(command, child, reading, text);
  SecretBytes output(std::move(text));
  if (!collected) {
    if (!command.attended) kill(-child, SIGKILL);
    kill(child, SIGKILL);  // in case it has left its group
  }
  int status = 0;
  const bool reaped = TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child;
  KVSYNC_TRY(collected);
  if (!reaped) return Failed(command, "left no exit status; start this program without SIGCHLD ignored");
  if (status == 0) return output;
  const std::string ending = WIFEXITED(status) ? fmt::format("exited with status {}", WEXITSTATUS(status))
                                               : fmt::format("was ended by signal {}", WTERMSIG(status));
  return Failed(command, command.attended ? ending : ending + "; run it by hand to see why");
}

std::vector<char*> NullTerminated(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace kvsync
