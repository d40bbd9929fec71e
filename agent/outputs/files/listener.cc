#include "outputs/files/listener.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <filesystem>

#include "base/log.h"
#include "outputs/files/entries.h"

namespace kvsync::outputs {
namespace {

constexpr int kFileCheckMilliseconds = 2000;

Fd NewSocket() { return Fd(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)); }

const sockaddr* Generic(const sockaddr_un& address) { return reinterpret_cast<const sockaddr*>(&address); }

Result<> RemoveIfStale(const sockaddr_un& address, const std::string& path) {
  struct stat status {};
  if (lstat(address.sun_path, &status) != 0) return {};
  if (!S_ISSOCK(status.st_mode)) {
    return Fail(Reason::kTargetRejected, Next::kWait, "{} exists and is not a socket; move it away", path);
  }
  const Fd probe = NewSocket();
  if (connect(probe.get(), Generic(address), sizeof address) == 0 || errno == EAGAIN) {
    return Fail(Reason::kTargetRejected, Next::kWait,
                "another process listens on {}; stop the driver or agent that it belongs to", path);
  }
  if (errno != ECONNREFUSED || unlink(address.sun_path) != 0) return SystemFailure("replace", path);
  return {};
}

}  // namespace

Result<std::unique_ptr<Listener>> Listener::Start(const std::string& path, Accept accept) {
  auto listener = std::make_unique<Listener>(path, std::move(accept));
  listener->wake_ = Fd(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!listener->wake_) return SystemFailure("listen on", path);
  KVSYNC_TRY(listener->Bind());
  listener->thread_ =
      std::jthread([self = listener.get()](const std::stop_token& stop) { self->Serve(stop); });
  return listener;
}

Listener::~Listener() {
  if (!thread_.joinable()) return;
  thread_.request_stop();
  eventfd_write(wake_.get(), 1);
  thread_.join();
  Unlink();
}

void Listener::Renew() { eventfd_write(wake_.get(), 1); }

Result<> Listener::Bind() {
  const std::filesystem::path path = path_;
  const auto dir = KVSYNC_UNWRAP(MakePath(path.has_parent_path() ? path.parent_path() : "."));
  // An address holds about a hundred bytes, which the directory's own path may exceed.
  const std::string short_path = dir.PathTo(path.filename().native());
  sockaddr_un address{.sun_family = AF_UNIX};
  if (short_path.size() >= sizeof address.sun_path) {
    errno = ENAMETOOLONG;
    return SystemFailure("listen on", path_);
  }
  short_path.copy(address.sun_path, short_path.size());
  KVSYNC_TRY(RemoveIfStale(address, path_));

  // The file takes its mode from the socket, so it is never open to others.
  Fd fresh = NewSocket();
  if (!fresh || fchmod(fresh.get(), S_IRUSR | S_IWUSR) != 0 ||
      bind(fresh.get(), Generic(address), sizeof address) != 0 || listen(fresh.get(), SOMAXCONN) != 0 ||
      lstat(address.sun_path, &file_) != 0) {
    return SystemFailure("listen on", path_);
  }
  socket_ = std::move(fresh);
  return {};
}

bool Listener::HasFile() const {
  struct stat status {};
  return lstat(path_.c_str(), &status) == 0 && status.st_dev == file_.st_dev && status.st_ino == file_.st_ino;
}

void Listener::Unlink() {
  if (HasFile()) unlink(path_.c_str());
}

void Listener::Serve(const std::stop_token& stop) {
  Result<> bound;
  while (true) {
    std::array<pollfd, 2> events{{{socket_.get(), POLLIN}, {wake_.get(), POLLIN}}};
    poll(events.data(), events.size(), kFileCheckMilliseconds);
    eventfd_t wakes = 0;
    eventfd_read(wake_.get(), &wakes);
    if (stop.stop_requested()) return;
    if (events[0].revents != 0) AcceptOne();
    if (wakes > 0) Unlink();
    if (HasFile()) continue;
    const Result<> before = std::exchange(bound, Bind());
    if (before && !bound) Log(LogLevel::kError, "lost a socket", {{"error", bound.error().message()}});
  }
}

void Listener::AcceptOne() {
  Fd connection(accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!connection) {
    // While descriptors or memory are short, the socket stays readable.
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    return;
  }
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return;
  if (peer.uid == 0 || peer.uid == geteuid()) {
    accept_(std::move(connection));
  } else {
    Log(LogLevel::kWarning, "refused a connection from another user", {{"socket", path_}, {"uid", peer.uid}});
  }
}

}  // namespace kvsync::outputs
