#include "base/subprocess.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

namespace kvsync {
namespace {

Command Shell(const std::string& script) { return {{"sh", "-c", script}}; }

// The output, or the error's message.
std::string Outcome(const Command& command) {
  const Result<SecretBytes> output = RunCommand(command);
  if (output) return std::string(output->Reveal());
  EXPECT_EQ(output.error().reason, Reason::kCredentialNotFound);
  EXPECT_EQ(output.error().next, Next::kRetry);
  return output.error().message();
}

TEST(SubprocessTest, ArgumentsAndOutputAreExact) {
  EXPECT_EQ(Outcome({{"printf", "%s\\0\\n", "$HOME; *"}}), std::string("$HOME; *\0\n", 10));
}

TEST(SubprocessTest, StandardInputIsEmpty) { EXPECT_EQ(Outcome({{"cat"}}), ""); }

TEST(SubprocessTest, AnAttendedCommandHasNoTimeoutAndStaysInOurProcessGroup) {
  Command command = Shell("cut -d ' ' -f 5 /proc/self/stat");
  command.timeout = Duration::zero();
  command.attended = true;
  EXPECT_EQ(Outcome(command), fmt::format("{}\n", getpgrp()));
}

TEST(SubprocessTest, TheEnvironmentIsLaidOverOurs) {
  setenv("KVSYNC_TEST_KEPT", "ours", 1);
  setenv("KVSYNC_TEST_REPLACED", "ours", 1);
  EXPECT_EQ(Outcome({{"printenv", "KVSYNC_TEST_KEPT", "KVSYNC_TEST_REPLACED", "KVSYNC_TEST_NEW"},
                     {{"KVSYNC_TEST_REPLACED", "a=b"}, {"KVSYNC_TEST_NEW", "new"}}}),
            "ours\na=b\nnew\n");
}

TEST(SubprocessTest, FailuresNameTheCommandAndQuoteNothingElse) {
  EXPECT_EQ(Outcome(Shell("echo marker; echo marker >&2; exit 3")),
            "the command \"sh\" exited with status 3; run it by hand to see why");
  EXPECT_EQ(Outcome(Shell("kill -TERM $$")),
            "the command \"sh\" was ended by signal 15; run it by hand to see why");
  EXPECT_EQ(Outcome({{"/nonexistent/plugin", "marker"}}),
            "the command \"/nonexistent/plugin\" cannot start: No such file or directory");
  EXPECT_FALSE(RunCommand({}));
}

TEST(SubprocessTest, OutputMayFillItsLimitButNotPassIt) {
  EXPECT_EQ(Outcome({{"head", "-c", "1048576", "/dev/zero"}}).size(), 1048576);
  EXPECT_EQ(Outcome({{"head", "-c", "1048577", "/dev/zero"}}),
            "the command \"head\" printed more than 1 MiB, and was killed");
  EXPECT_FALSE(RunCommand({{"yes"}}));
}

TEST(SubprocessTest, NoDescriptorIsInherited) {
  const int inheritable = open("/dev/null", O_RDONLY);
  EXPECT_EQ(Outcome(Shell("ls /proc/$$/fd; true")), "0\n1\n2\n");
  close(inheritable);
}

TEST(SubprocessTest, SignalsAreNeitherIgnoredNorBlocked) {
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  const auto previous = std::signal(SIGPIPE, SIG_IGN);
  // The last seven digits of each mask are the standard signals.
  EXPECT_EQ(Outcome({{"grep", "-cE", "^Sig(Blk|Ign):.*0{7}$", "/proc/self/status"}}), "2\n");
  std::signal(SIGPIPE, previous);
  pthread_sigmask(SIG_UNBLOCK, &blocked, nullptr);
}

TEST(SubprocessTest, TheTimeoutKillsTheChildsChildrenToo) {
  // A FIFO hangs up when its last writer has gone.
  const std::string path = fmt::format("{}kvsync-fifo-{}", testing::TempDir(), getpid());
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  pollfd fifo{open(path.c_str(), O_RDONLY | O_NONBLOCK), 0, 0};
  EXPECT_EQ(Outcome({{"sh", "-c", "sleep 120 >\"$0\" & wait", path}, {}, std::chrono::seconds(1)}),
            "the command \"sh\" did not finish within 1s, and was killed; run it by hand to see why");
  EXPECT_EQ(poll(&fifo, 1, 60'000), 1);
  close(fifo.fd);
  unlink(path.c_str());
}

TEST(SubprocessTest, TheTimeoutHoldsAfterOutputIsClosed) {
  EXPECT_FALSE(RunCommand({{"sh", "-c", "exec sleep 120 >&-"}, {}, std::chrono::milliseconds(50)}));
}

TEST(SubprocessTest, ADaemonThatKeepsTheOutputOpenIsNotWaitedFor) {
  const Result<SecretBytes> output = RunCommand(Shell("sleep 120 & echo $!"));
  ASSERT_TRUE(output) << output.error().message();
  EXPECT_EQ(kill(std::stoi(std::string(output->Reveal())), SIGKILL), 0);
}

}  // namespace
}  // namespace kvsync
