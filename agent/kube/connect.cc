#include "kube/connect.h"

#include "http/url.h"
#include "kube/api_client.h"

namespace kvsync::kube {
namespace {

bool IsLoopbackServer(const std::string& server) {
  const std::optional<http::Url> url = http::Url::Parse(server);
  if (!url) return false;
  const std::optional<std::string> address = http::AddressBytes(url->server.host);
  if (!address) return url->server.host == "localhost";
  return address->size() == 4 ? address->front() == 127 : address == http::AddressBytes("::1");
}

// A proxy's loopback is not ours, so kubectl sends such a server to none but the kubeconfig's own.
http::ProxyOptions ProxyFor(const ClusterConfig& config) {
  if (!config.proxy_url.empty()) return {config.proxy_url, config.proxy_url};
  return IsLoopbackServer(config.server) ? http::ProxyOptions() : http::ProxyOptions::FromEnvironment();
}

Result<Connection> ConnectThrough(const ConfigSources& sources, Loop& loop, size_t max_in_flight) {
  const Result<ClusterConfig> config = LoadClusterConfig(sources);
  KVSYNC_TRY(config);
  Result<std::unique_ptr<ApiClient>> client = MakeClient(loop, *config, max_in_flight);
  KVSYNC_TRY(client);
  return Connection{std::move(*client), config->ns};
}

}  // namespace

Result<std::unique_ptr<ApiClient>> MakeClient(Loop& loop, const ClusterConfig& config, size_t max_in_flight) {
  const http::ProxyOptions proxy = ProxyFor(config);
  return MakeClient(
      loop, config,
      [&loop, proxy](const http::TlsOptions& tls) { return http::MakeTransport(loop, tls, proxy); },
      max_in_flight);
}

Result<Connection> Connect(Loop& loop, size_t max_in_flight) {
  return ConnectThrough(ConfigSources::FromEnvironment(), loop, max_in_flight);
}

Result<Connection> ConnectAttended(Loop& loop) {
  ConfigSources sources = ConfigSources::FromEnvironment();
  sources.audience.person = true;
  return ConnectThrough(sources, loop, 1);
}

}  // namespace kvsync::kube
