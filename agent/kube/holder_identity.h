#pragma once

#include <string>
#include <string_view>

#include "base/descriptor.h"

namespace kvsync::kube {

// This process's holderIdentity in a Lease: "HOST_NETWORK_NONCE", where NETWORK is a hash of the boot id and
// the network namespace. While the process lives it holds an abstract socket of that name, which never
// listens. So a process that starts with the same HOST and NETWORK, as a restarted container does, can tell
// that the holder is gone, and need not wait for the Lease to expire.
class HolderIdentity {
 public:
  // `host` is for people to read: in a pod, the pod's name.
  explicit HolderIdentity(std::string_view host);

  const std::string& name() const { return name_; }

  // True only if the process of that name has certainly ended.
  bool HasEnded(const std::string& other) const;

 private:
  std::string prefix_;  // empty if NETWORK is unknown, or the socket could not be had
  std::string name_;
  Fd socket_;
};

// HOSTNAME, else the kernel's.
std::string HostName();

}  // namespace kvsync::kube
