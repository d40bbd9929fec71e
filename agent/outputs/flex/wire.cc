#include "outputs/flex/wire.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstring>

namespace kvsync::outputs::flex {
namespace {

bool Send(const Fd& socket, std::string_view bytes, Deadline deadline) {
  while (!bytes.empty()) {
    const ssize_t sent = send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent >= 0) {
      bytes.remove_prefix(sent);
    } else if (errno != EAGAIN || !Await(socket, POLLOUT, deadline)) {
      return false;
    }
  }
  return true;
}

}  // namespace

bool Await(const Fd& socket, short events, Deadline deadline) {
  while (true) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Deadline::clock::now());
    pollfd wanted{socket.get(), events};
    const int ready = poll(&wanted, 1, static_cast<int>(std::clamp<int64_t>(left.count(), 0, INT_MAX)));
    if (ready >= 0 || errno != EINTR) return ready > 0;
  }
}

bool SendField(const Fd& socket, std::string_view text, Deadline deadline) {
  return Send(socket, text, deadline) && Send(socket, {"\0", 1}, deadline);
}

std::optional<std::string> ReceiveFields(const Fd& socket, size_t count, Deadline deadline) {
  // One buffer that never moves, so that it is the only copy to wipe.
  std::string buffer(kMaxMessageBytes, '\0');
  size_t size = 0;
  std::optional<std::string> fields;
  while (!fields && size < buffer.size() && Await(socket, POLLIN, deadline)) {
    const ssize_t received = recv(socket.get(), &buffer[size], buffer.size() - size, MSG_DONTWAIT);
    if (received <= 0) break;
    for (const size_t end = size + received; size < end; ++size) {
      if (buffer[size] == '\0' && !fields && --count == 0) fields = buffer.substr(0, size);
    }
  }
  explicit_bzero(buffer.data(), size);
  return fields;
}

}  // namespace kvsync::outputs::flex
