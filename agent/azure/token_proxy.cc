#include "azure/token_proxy.h"

#include <openssl/sha.h>

#include <array>

#include "base/file.h"
#include "base/text.h"
#include "http/url.h"
#include "pki/openssl.h"

namespace kvsync::azure {
namespace {

constexpr const char* kServiceUrl = "https://kubernetes.default.svc.cluster.local";

// RFC 4648's base32hex of the text's SHA-256, in lower case and unpadded.
std::string HashedLabel(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789abcdefghijklmnopqrstuv";
  std::array<unsigned char, SHA256_DIGEST_LENGTH + 1> hash{};  // the last digit is filled with zeros
  SHA256(pki::Bytes(text), text.size(), hash.data());
  std::string label;
  for (size_t bit = 0; bit < size_t{8} * SHA256_DIGEST_LENGTH; bit += 5) {
    const unsigned pair = unsigned{hash[bit / 8]} << 8 | hash[bit / 8 + 1];
    label += kDigits[pair >> (11 - bit % 8) & 31];
  }
  return label;
}

Result<TokenProxy::Address> AddressIn(const TokenProxyVariables& variables, const http::ProxyOptions& proxy) {
  const std::optional<http::Url> url = http::Url::Parse(variables.url);
  if (!url || !url->tls || variables.url.find_first_of("?#") != std::string::npos)
    return InvalidSpec("AZURE_KUBERNETES_TOKEN_PROXY must be an https URL with no user and no query");
  if (!variables.ca_file.empty() && !variables.ca_data.empty())
    return InvalidSpec("set only one of AZURE_KUBERNETES_CA_FILE and AZURE_KUBERNETES_CA_DATA");
  std::string roots = variables.ca_data;
  if (!variables.ca_file.empty())
    roots = KVSYNC_UNWRAP(Within("AZURE_KUBERNETES_CA_FILE", ReadFile(variables.ca_file))).Reveal();
  const bool public_roots = variables.ca_file.empty() && roots.empty();
  return TokenProxy::Address{
      variables.url,
      {.system_roots = public_roots, .roots_pem = roots, .server_name = variables.server_name},
      proxy};
}

// The name that selects the token proxy of the cluster whose API server has these names. Empty if it is not
// AKS.
std::string TokenProxyName(const std::vector<std::string>& api_server_names) {
  constexpr std::string_view kBefore = "hcp-kubernetes.";
  constexpr std::string_view kAfter = ".svc.cluster.local";
  for (const std::string& name : api_server_names) {
    if (name.size() <= kBefore.size() + kAfter.size() || !name.starts_with(kBefore) ||
        !name.ends_with(kAfter))
      continue;
    const std::string id = name.substr(kBefore.size(), name.size() - kBefore.size() - kAfter.size());
    return fmt::format("a{}.ests.aks", HashedLabel("identity-binding" + id));
  }
  return "";
}

}  // namespace

TokenProxy::TokenProxy(Loop& loop, TokenProxyVariables variables, http::ProxyOptions proxy,
                       FindCluster find_cluster)
    : loop_(loop),
      variables_(std::move(variables)),
      proxy_(std::move(proxy)),
      find_cluster_(std::move(find_cluster)),
      server_name_(variables_.server_name) {}

Handle TokenProxy::Send(const std::string& path, const http::Request& request,
                        const Callback<http::Response>& done) {
  return InSteps([&](Handle& step) {
    if (!variables_.url.empty()) {
      step = loop_.Compute(std::bind_front(AddressIn, variables_, proxy_),
                           [=, this, &step](const Result<Address>& address) {
                             if (!address) return done(Failure(address.error()));
                             step = SendTo(*address, path, request, done);
                           });
      return;
    }
    step = loop_.Compute(find_cluster_, [=, this, &step](const Result<Cluster>& cluster) {
      if (!cluster) return done(Failure(cluster.error()));
      const auto send = [=, this, &step](const Result<>& named) {
        if (!named) return done(Failure(named.error()));
        step = SendInCluster(*cluster, path, request, done);
      };
      if (!server_name_.empty()) return send({});
      step = FindServerName(cluster->api_server, request.timeout, send);
    });
  });
}

Handle TokenProxy::SendInCluster(const Cluster& cluster, const std::string& path,
                                 const http::Request& request, const Callback<http::Response>& done) {
  // Only a pod can reach the cluster's Service, and no proxy can.
  Address address = cluster.in_pod ? Address{kServiceUrl, cluster.api_server.tls} : cluster.api_server;
  address.tls.server_name = server_name_;
  return SendTo(address, path, request, done);
}

Handle TokenProxy::FindServerName(Address api_server, Duration timeout, const Callback<>& done) {
  api_server.tls.on_server_names = [listed = api_names_](std::vector<std::string> names) {
    const std::lock_guard lock(listed->mutex);
    listed->names = std::move(names);
  };
  // Only the handshake matters, so the request has no credential and any status will do.
  return SendTo(
      api_server, "/livez", {.timeout = timeout}, [this, done](const Result<http::Response>& response) {
        if (!response) return done(Failure(response.error()));
        {
          const std::lock_guard lock(api_names_->mutex);
          server_name_ = TokenProxyName(api_names_->names);
        }
        if (!server_name_.empty()) return done({});
        done(InvalidSpec(
            "the API server's certificate has no name hcp-kubernetes.ID.svc.cluster.local to find it by, and "
            "AZURE_KUBERNETES_SNI_NAME is not set"));
      });
}

Handle TokenProxy::SendTo(const Address& address, const std::string& path, http::Request request,
                          const Callback<http::Response>& done) {
  std::unique_ptr<http::Transport>& transport =
      transports_[{address.url, address.tls.server_name, address.tls.roots_pem}];
  if (!transport) {
    auto made = http::MakeTransport(loop_, address.tls, address.proxy);
    if (!made) return loop_.Finish(done, Failure(made.error()));
    transport = std::move(*made);
  }
  request.url = address.url + path;
  return transport->Send(std::move(request), done);
}

}  // namespace kvsync::azure
