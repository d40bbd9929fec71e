#pragma once

#include "kube/client.h"
#include "kube/sign_in.h"

namespace kvsync::kube {

// The real Client, with what leader election needs. Drop every Handle before it.
class ApiClient : public Client {
 public:
  // From now on Call asks `may_write` just before each attempt at anything but a GET, after any wait for the
  // window, the credential or a Retry-After. If it says no, the call fails unsent.
  virtual void GuardWrites(std::function<bool()> may_write) = 0;

  // For when a connection seems dead, since the others probably are too: open streams fail, and connections
  // that are idle now are not used again.
  virtual void Reconnect() = 0;

  // The same connection and credential, outside the window and the guard.
  virtual Client& direct() = 0;
};

Result<std::unique_ptr<ApiClient>> MakeClient(Loop& loop, ClusterConfig config,
                                              TransportFactory make_transport, size_t max_in_flight);

// With real transports, and the proxy that the configuration or the environment names.
Result<std::unique_ptr<ApiClient>> MakeClient(Loop& loop, const ClusterConfig& config, size_t max_in_flight);

}  // namespace kvsync::kube
