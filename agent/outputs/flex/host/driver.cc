#include "outputs/flex/host/driver.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <ftw.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <thread>

namespace kvsync::outputs::flex {
namespace {

using Clock = Deadline::clock;

constexpr std::chrono::milliseconds kRetryPause{100};

// The program's own messages are ASCII but for paths, so other bytes are shown as their numbers.
std::string Refusal(std::string_view cause) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string reply = R"({"status":"Failure","message":"TargetRejected: )";
  for (const unsigned char c : cause) {
    if (c < ' ' || c > '~' || c == '"' || c == '\\') {
      reply += {'\\', 'u', '0', '0', kDigits[c >> 4], kDigits[c & 15]};
    } else {
      reply += static_cast<char>(c);
    }
  }
  return reply + "\"}";
}

// Leaves errno set on failure.
Fd Connect(const std::string& directory) {
  const Fd dir(open(directory.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!dir) return {};
  sockaddr_un address{.sun_family = AF_UNIX};
  dir.PathTo(kSocketName).copy(address.sun_path, sizeof address.sun_path - 1);
  Fd agent(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  ucred peer{};
  socklen_t size = sizeof peer;
  if (!agent || connect(agent.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      getsockopt(agent.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) {
    return {};
  }
  // The request holds the volume's Secret.
  if (peer.uid == 0 || peer.uid == geteuid()) return agent;
  errno = EPERM;
  return {};
}

std::string Mount(const std::string& path, const std::string& json, const DriverOptions& options) {
  const Deadline answer_due = Clock::now() + options.patience;
  const Deadline deadline = answer_due + options.margin;
  Deadline agent_due = Clock::now() + options.agent_wait;
  std::string cause;
  do {
    if (const Fd agent = Connect(options.directory)) {
      const auto patience = std::chrono::floor<std::chrono::milliseconds>(answer_due - Clock::now());
      if (SendField(agent, std::to_string(patience.count()), deadline) && SendField(agent, path, deadline)) {
        SendField(agent, json, deadline);
      }
      const std::optional<std::string> reply = ReceiveFields(agent, 1, deadline);
      if (reply && reply->starts_with(R"({"status":")") && reply->ends_with("\"}")) return *reply;
      cause = "it took the request and gave no answer";
      agent_due = Clock::now() + options.agent_wait;
    } else {
      cause = std::strerror(errno);
    }
    std::this_thread::sleep_for(kRetryPause);
  } while (Clock::now() < std::min(agent_due, answer_due));
  return Refusal(kNoAnswer + options.directory + "/" + kSocketName + " (" + cause +
                 "); check that its pod is running on this node, with flexVolume.enabled");
}

bool IsVolumePath(const std::string& path) {
  const size_t pods = path.rfind("/pods/", path.rfind("/volumes/azure~kv/"));
  return path.starts_with('/') && path.find("/../") == std::string::npos && pods != std::string::npos &&
         fnmatch("/pods/?*/volumes/azure~kv/?*", &path[pods], FNM_PATHNAME | FNM_PERIOD) == 0;
}

// Needs no agent, so pods terminate while it is away.
std::string Unmount(const std::string& path) {
  if (!IsVolumePath(path)) return Refusal(path + " is not the directory of a pod's azure/kv volume");
  const auto failure = [&path](const std::string& action) {
    const std::string cause = std::strerror(errno);
    return Refusal("cannot " + action + " " + path + ": " + cause);
  };
  // Mounts may be stacked.
  while (rmdir(path.c_str()) != 0 && errno == EBUSY) {
    if (umount2(path.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW) != 0) return failure("unmount");
  }
  const auto remove = [](const char* entry, const struct stat*, int, FTW*) { return std::remove(entry); };
  if (nftw(path.c_str(), remove, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) != 0 && errno != ENOENT) {
    return failure("remove");
  }
  return R"({"status":"Success"})";
}

}  // namespace

std::string RunDriver(std::span<const std::string> arguments, const DriverOptions& options) {
  const std::string call = arguments.empty() ? "" : arguments[0];
  if (call == "init") return R"({"status":"Success","capabilities":{"attach":false}})";
  if (call == "mount") {
    return arguments.size() == 3 ? Mount(arguments[1], arguments[2], options)
                                 : Refusal("mount takes a directory and JSON options");
  }
  if (call == "unmount")
    return arguments.size() == 2 ? Unmount(arguments[1]) : Refusal("unmount takes a directory");
  return R"({"status":"Not supported"})";
}

}  // namespace kvsync::outputs::flex
