#pragma once

#include <gtest/gtest.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "api/files.h"
#include "base/handle.h"
#include "base/text.h"
#include "tests/support/results.h"
#include "tests/unit/kube/temp_dir.h"

namespace kvsync::outputs {

namespace fs = std::filesystem;
using kube::TempDir;
using test::Has;
using test::Said;
using Names = std::vector<std::string>;

inline constexpr uid_t kNobody = 65534;

inline api::Files FilesOf(const StringMap& texts) {
  api::Files files;
  for (const auto& [path, text] : texts) files[path].content = SecretBytes(text);
  return files;
}

inline std::string Slurp(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

inline struct stat StatusOf(const fs::path& path) {
  struct stat status {};
  EXPECT_EQ(stat(path.c_str(), &status), 0) << path;
  return status;
}

inline Names NamesIn(const fs::path& dir) {
  Names names;
  for (const auto& entry : fs::directory_iterator(dir)) names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

// The files that a pod can read by their names.
inline StringMap Visible(const fs::path& dir, const std::string& prefix = "") {
  StringMap texts;
  for (const std::string& name : fs::exists(dir) ? NamesIn(dir) : Names()) {
    if (prefix.empty() && name.starts_with("..")) continue;
    if (fs::is_directory(dir / name)) texts.merge(Visible(dir / name, prefix + name + "/"));
    if (fs::is_regular_file(dir / name)) texts[prefix + name] = Slurp(dir / name);
  }
  return texts;
}

// This thread's lines of mountinfo for the directory and all below it.
inline Names MountsUnder(const std::string& dir) {
  Names lines;
  std::ifstream table("/proc/thread-self/mountinfo");
  for (std::string line; std::getline(table, line);) {
    if (Split(line, ' ')[4].starts_with(dir)) lines.push_back(line);
  }
  return lines;
}

// Runs `work` in a child process, and kills it as it enters its system call number `step`. False if it
// finished.
inline bool KilledAtStep(int step, const Task& work) {
  const pid_t child = fork();
  if (child == 0) {
    if (ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) != 0 || raise(SIGSTOP) != 0) _exit(1);
    work();
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  // A call stops the child twice.
  for (int stops = 0; stops <= 2 * step && WIFSTOPPED(status); ++stops) {
    ptrace(PTRACE_SYSCALL, child, nullptr, nullptr);
    waitpid(child, &status, 0);
  }
  if (!WIFSTOPPED(status)) {
    EXPECT_EQ(status, 0) << "the child crashed, or could not be traced";
    return false;
  }
  kill(child, SIGKILL);
  waitpid(child, &status, 0);
  return true;
}

// What `work` returns in a child process that has no privilege.
inline std::string AsNobody(const std::function<std::string()>& work) {
  std::array<int, 2> ends{};
  EXPECT_EQ(pipe(ends.data()), 0);
  const pid_t child = fork();
  if (child == 0) {
    const std::string text = setgid(kNobody) == 0 && setuid(kNobody) == 0 ? work() : "still privileged";
    _exit(write(ends[1], text.data(), text.size()) < 0 ? 1 : 0);
  }
  close(ends[1]);
  std::array<char, 4096> text{};
  EXPECT_GE(read(ends[0], text.data(), text.size() - 1), 0);
  close(ends[0]);
  waitpid(child, nullptr, 0);
  return text.data();
}

// A kubelet's directory, shared as on a node, in a mount namespace of the test's own.
class PrivilegedTest : public testing::Test {
 protected:
  void SetUp() override {
    if (geteuid() != 0 || unshare(CLONE_NEWNS) != 0) {
      ASSERT_NE(Env("CI"), "true") << "this test needs root and the right to mount, and CI may not skip it";
      GTEST_SKIP() << "needs root and the right to mount";
    }
    ASSERT_EQ(::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), 0);
    fs::create_directory(kubelet);
    ASSERT_EQ(::mount(kubelet.c_str(), kubelet.c_str(), nullptr, MS_BIND, nullptr), 0);
    ASSERT_EQ(::mount(nullptr, kubelet.c_str(), nullptr, MS_SHARED, nullptr), 0);
    // The host sees the directory through a peer of the agent's mount.
    fs::create_directory(host);
    ASSERT_EQ(::mount(kubelet.c_str(), host.c_str(), nullptr, MS_BIND, nullptr), 0);
  }

  void TearDown() override {
    umount2(host.c_str(), MNT_DETACH);
    umount2(kubelet.c_str(), MNT_DETACH);
  }

  std::string OnHost(const std::string& path) const { return host + path.substr(kubelet.size()); }
  Names Volumes() const { return MountsUnder(kubelet + "/"); }

  static void MountTmpfs(const std::string& path, const char* options = "") {
    fs::create_directories(path);
    ASSERT_EQ(::mount("tmpfs", path.c_str(), "tmpfs", 0, options), 0);
  }

  const TempDir temp;
  const std::string kubelet = temp.Path("kubelet");
  const std::string host = temp.Path("host");
};

}  // namespace kvsync::outputs
