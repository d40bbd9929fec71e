#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/listeners.h"
#include "kube/cluster_config.h"

namespace kvsync::kube {

// What the agent signs in to the API server with.
struct Credential {
  SecretBytes token;
  std::string certificate_pem;  // replaces the configuration's
  SecretBytes key_pem;
  std::optional<UnixSeconds> expires;
};

// Runs the plugin or reads the token file, if there is one. Blocks, so the engine calls it through
// Loop::Compute.
Result<Credential> LoadCredential(const ClusterConfig& config);

using TransportFactory = std::function<Result<std::unique_ptr<http::Transport>>(const http::TlsOptions&)>;

// What a request needs in order to be sent. A client certificate is part of the transport.
struct RequestAuth {
  uint64_t id = 0;
  SecretBytes token;
  std::shared_ptr<http::Transport> transport;
};

// Keeps one credential for all requests. It is loaded when first needed, and again once it has expired or
// been rejected, though at most once a second. A token file is also read again every minute.
class SignIn {
 public:
  // `transport` has the configuration's TLS options; `make_transport` serves a plugin's certificates.
  SignIn(Loop& loop, ClusterConfig config, std::unique_ptr<http::Transport> transport,
         TransportFactory make_transport);

  Handle Get(Callback<RequestAuth> done);
  // The server has answered this RequestAuth with 401. Does nothing if it has been replaced already.
  void Reject(uint64_t auth_id);

 private:
  void Load();
  Result<RequestAuth> Adopt(const Result<Credential>& credential);

  Loop& loop_;
  const ClusterConfig config_;
  const TransportFactory make_transport_;
  // The last is the current one. Earlier ones stay while requests may be using them.
  std::vector<std::shared_ptr<http::Transport>> transports_;
  std::string certificate_pem_;

  std::optional<RequestAuth> auth_;
  std::optional<UnixSeconds> expires_;
  uint64_t last_id_ = 0;
  TimePoint next_load_;
  Listeners<const Result<RequestAuth>&> waiting_;
  Handle loading_;
  Handle reread_;
};

}  // namespace kvsync::kube
