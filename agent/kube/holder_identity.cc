#include "kube/holder_identity.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/encoding.h"
#include "base/file.h"
#include "base/text.h"

namespace kvsync::kube {
namespace {

// The same for exactly those processes that share their abstract sockets. Empty if /proc does not tell.
std::string NetworkId() {
  const Result<SecretBytes> boot = ReadFile("/proc/sys/kernel/random/boot_id");
  struct stat network {};
  if (!boot || boot->empty() || stat("/proc/self/ns/net", &network) != 0) return {};
  return Digest().Add(boot->Reveal()).Add(std::to_string(network.st_ino)).Sha256().substr(0, 16);
}

// A socket that holds the name; false if another does.
Fd Occupy(const std::string& name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  ("kvsync/" + Digest().Add(name).Sha256()).copy(&address.sun_path[1], sizeof address.sun_path - 1);
  Fd held(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  return bind(held.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ? std::move(held)
                                                                                            : Fd();
}

}  // namespace

HolderIdentity::HolderIdentity(std::string_view host) {
  const std::string nonce = HexEncode(RandomBytes(6).Reveal());
  if (const std::string network = NetworkId(); !network.empty()) {
    const std::string prefix = fmt::format("{}_{}_", host, network);
    socket_ = Occupy(prefix + nonce);
    if (socket_) prefix_ = prefix;
  }
  // Without the socket, a name with the network in it would look like a dead process's.
  name_ = prefix_.empty() ? fmt::format("{}_{}", host, nonce) : prefix_ + nonce;
}

bool HolderIdentity::HasEnded(const std::string& other) const {
  return !prefix_.empty() && other.starts_with(prefix_) && Occupy(other);
}

std::string HostName() {
  if (std::string given = Env("HOSTNAME"); !given.empty()) return given;
  utsname system{};
  uname(&system);
  return system.nodename;
}

}  // namespace kvsync::kube
