#include "http/proxy.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "base/causes.h"
#include "base/encoding.h"
#include "base/text.h"

namespace kvsync::http {
namespace {

constexpr size_t kNone = std::string_view::npos;

// A percent sign that starts no escape stands for itself, as it does in a password typed unescaped.
SecretBytes PercentDecode(std::string_view text) {
  std::string decoded;
  decoded.reserve(text.size());
  while (!text.empty()) {
    const std::string escaped = text[0] == '%' ? HexDecode(text.substr(1, 2)).value_or("") : "";
    decoded += escaped.empty() ? text[0] : escaped[0];
    text.remove_prefix(escaped.empty() ? 1 : 3);
  }
  return SecretBytes(std::move(decoded));
}

Result<std::optional<Proxy>> ParseProxy(std::string_view variable, std::string_view text) {
  text = Trim(text);
  if (text.empty()) return std::nullopt;

  Proxy proxy;
  if (const size_t end = text.find("://"); end != kNone) {
    const std::string scheme = Lower(text.substr(0, end));
    proxy.tls = scheme == "https";
    if (!proxy.tls && scheme != "http")
      return Fail<causes::kProxyUnusable>(variable, "has a scheme that kvsync does not speak, such as SOCKS");
    text.remove_prefix(end + 3);
  }
  if (const size_t at = text.rfind('@'); at != kNone) {
    const std::string_view credentials = text.substr(0, at);
    const size_t colon = credentials.find(':');
    proxy.user = PercentDecode(credentials.substr(0, colon));
    if (colon != kNone) proxy.password = PercentDecode(credentials.substr(colon + 1));
    text.remove_prefix(at + 1);
  }
  const std::optional<HostPort> server = HostPort::Parse(text.substr(0, text.find('/')));
  if (!server) return Fail<causes::kProxyUnusable>(variable, "is not a proxy address");
  const uint16_t usual_port = proxy.tls ? 443 : 80;
  proxy.server = {server->host, server->port == 0 ? usual_port : server->port};
  return proxy;
}

// `range` is one address, or an address and a prefix length.
bool InRange(std::string_view host, std::string_view range) {
  const size_t slash = range.find('/');
  const std::optional<std::string> address = AddressBytes(host);
  const std::optional<std::string> network = AddressBytes(range.substr(0, slash));
  if (!address || !network || address->size() != network->size()) return false;
  size_t bits = network->size() * 8;
  if (slash != kNone) {
    const char* last = range.data() + range.size();
    const auto [end, error] = std::from_chars(range.data() + slash + 1, last, bits);
    if (error != std::errc() || end != last || bits > network->size() * 8) return false;
  }
  for (size_t bit = 0; bit < bits; ++bit) {
    if ((((*address)[bit / 8] ^ (*network)[bit / 8]) & (0x80 >> bit % 8)) != 0) return false;
  }
  return true;
}

bool Exempts(std::string_view entry, const HostPort& server) {
  if (entry == "*" || InRange(server.host, entry)) return true;
  if (entry.starts_with("*.")) entry.remove_prefix(1);
  if (entry.starts_with('.')) entry.remove_prefix(1);
  const std::optional<HostPort> exempt = HostPort::Parse(entry);
  if (!exempt || (exempt->port != 0 && exempt->port != server.port)) return false;
  if (AddressBytes(server.host)) return InRange(server.host, exempt->host);
  return fmt::format(".{}", WithoutRootDot(server.host))
      .ends_with(fmt::format(".{}", WithoutRootDot(exempt->host)));
}

std::string EnvInEitherCase(const char* name) {
  const std::string upper = Env(name);
  return upper.empty() ? Env(Lower(name).c_str()) : upper;
}

}  // namespace

ProxyOptions ProxyOptions::FromEnvironment() {
  return {EnvInEitherCase("HTTPS_PROXY"), EnvInEitherCase("HTTP_PROXY"), EnvInEitherCase("NO_PROXY")};
}

ProxyRules::ProxyRules(const ProxyOptions& options)
    : https_(ParseProxy("HTTPS_PROXY", options.https_proxy)),
      http_(ParseProxy("HTTP_PROXY", options.http_proxy)),
      exemptions_(Lower(options.no_proxy)) {
  std::ranges::replace_if(
      exemptions_, [](unsigned char c) { return std::isspace(c) != 0; }, ',');
}

Result<std::optional<Proxy>> ProxyRules::For(const Url& url) const {
  const Result<std::optional<Proxy>>& proxy = url.tls ? https_ : http_;
  const auto exempts = [&url](std::string_view entry) { return Exempts(entry, url.server); };
  if ((proxy && !*proxy) || std::ranges::any_of(Split(exemptions_, ','), exempts)) return std::nullopt;
  return proxy;
}

bool ProxyRules::uses_tls() const {
  const auto tls = [](const Result<std::optional<Proxy>>& proxy) {
    return proxy && proxy->value_or(Proxy()).tls;
  };
  return tls(https_) || tls(http_);
}

}  // namespace kvsync::http
