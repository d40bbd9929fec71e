#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <tuple>
#include <vector>

#include "azure/context.h"

namespace kvsync::azure {

// The proxy through which AKS exchanges the tokens of identity bindings. It shares the API server's address,
// and is told from it by the name in the TLS handshake. The variables say where it is; without them, that
// follows from the cluster. Nothing is read or sent until a sign-in needs it.
class TokenProxy {
 public:
  // A server, and how to reach and verify it.
  struct Address {
    std::string url;
    http::TlsOptions tls;
    http::ProxyOptions proxy;
  };
  struct Cluster {
    Address api_server;
    bool in_pod = false;
  };
  // Runs on a worker, and so may read files.
  using FindCluster = std::function<Result<Cluster>()>;

  // `proxy` is for the address that the variables give.
  TokenProxy(Loop& loop, TokenProxyVariables variables, http::ProxyOptions proxy, FindCluster find_cluster);

  // Sends the request to `path` at the proxy, whatever its URL.
  Handle Send(const std::string& path, const http::Request& request, const Callback<http::Response>& done);

 private:
  // What the API server's certificate lists. The HTTP library's thread writes it.
  struct ServerNames {
    std::mutex mutex;
    std::vector<std::string> names;
  };

  Handle SendTo(const Address& address, const std::string& path, http::Request request,
                const Callback<http::Response>& done);
  Handle SendInCluster(const Cluster& cluster, const std::string& path, const http::Request& request,
                       const Callback<http::Response>& done);
  // Learns server_name_ from the API server's certificate.
  Handle FindServerName(Address api_server, Duration timeout, const Callback<>& done);

  Loop& loop_;
  const TokenProxyVariables variables_;
  const http::ProxyOptions proxy_;
  const FindCluster find_cluster_;
  std::string server_name_;
  const std::shared_ptr<ServerNames> api_names_ = std::make_shared<ServerNames>();
  // By URL, server name and roots. The roots are read for each request, since a cluster's CA can be rotated.
  std::map<std::tuple<std::string, std::string, std::string>, std::unique_ptr<http::Transport>> transports_;
};

}  // namespace kvsync::azure
