#include "kube/connect.h"

#include "http/url.h"

namespace kvsync::kube {
namespace {

bool IsLoopbackServer(const std::string& server) {
  const std::optional<http::Url> url = http::Url::Parse(server);
  if (!url) return false;
  const std::optional<std::string> address = http::AddressBytes(url->server.host);
  if (!address) return url->server.host == "localhost";
  return address->size() == 4 ? address->front() == 127 : address == http::AddressBytes("::1");
}

}  // namespace

// A proxy's loopback is not ours, so kubectl sends such a server to none but the kubeconfig's own.
http::ProxyOptions ProxyFor(const ClusterConfig& config, const ConfigSources& sources) {
  if (config.proxy_url.empty() && IsLoopbackServer(config.server)) return {};
  http::ProxyOptions proxy = config.proxy_url.empty()
                                 ? http::ProxyOptions::FromEnvironment()
                                 : http::ProxyOptions{config.proxy_url, config.proxy_url};
  proxy.roots_pem = sources.proxy_roots_pem;
  return proxy;
}

Result<Connection> Connect(Loop& loop, size_t max_in_flight, const ConfigSources& sources) {
  const ClusterConfig config = KVSYNC_UNWRAP(LoadClusterConfig(sources));
  const auto make_transport = [&loop, proxy = ProxyFor(config, sources)](http::TlsOptions tls) {
    tls.offer_http2 = true;  // or each watch would hold a connection
    return http::MakeTransport(loop, tls, proxy);
  };
  std::unique_ptr<http::Transport> transport =
      KVSYNC_UNWRAP(Within("the settings for " + config.server, make_transport(config.tls)));
  return Connection{
      std::make_unique<ApiClient>(loop, config, std::move(transport), make_transport, max_in_flight),
      config.ns, config.in_pod};
}

Result<Connection> ConnectUnprompted(Loop& loop, const ClusterChoice& choice, Duration limit) {
  ConfigSources sources = ConfigSources::FromEnvironment(choice);
  sources.console = {.unprompted_limit = limit};
  return Connect(loop, 1, sources);
}

Result<Connection> ConnectAttended(Loop& loop, const ClusterChoice& choice) {
  ConfigSources sources = ConfigSources::FromEnvironment(choice);
  sources.console.person = true;
  return Connect(loop, 1, sources);
}

}  // namespace kvsync::kube
