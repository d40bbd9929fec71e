#pragma once

#include "base/window.h"
#include "kube/client.h"
#include "kube/sign_in.h"

namespace kvsync::kube {

// The real Client, with what leader election needs. Drop every Handle before it.
class ApiClient final : public Client {
 public:
  // `transport` and `make_transport` are as for SignIn.
  ApiClient(Loop& loop, const ClusterConfig& config, std::unique_ptr<http::Transport> transport,
            TransportFactory make_transport, size_t max_in_flight);

  Handle Call(Request request, Callback<Reply> done) override;
  Handle Stream(Request request, Duration timeout, LineSink on_line, Callback<Reply> done) override;

  // From now on Call asks `may_write` just before each attempt at anything but a GET, after any wait for the
  // window, the credential or a Retry-After. If it says no, the call fails unsent.
  void GuardWrites(std::function<bool()> may_write) { may_write_ = std::move(may_write); }

  // Fails the open streams, and keeps the connections that are idle now from being used again. When one
  // connection seems dead, the others probably are too.
  void Reconnect();

 private:
  class Operation;

  Loop& loop_;
  const std::string server_;
  SignIn sign_in_;
  Window window_;
  std::function<bool()> may_write_ = [] { return true; };
  std::optional<TimePoint> reconnected_;
  Listeners<> on_reconnect_;
};

}  // namespace kvsync::kube
