#pragma once

#include <optional>
#include <string>

#include "base/result.h"
#include "base/secret_bytes.h"
#include "http/transport.h"
#include "http/url.h"

namespace kvsync::http {

struct Proxy {
  HostPort server;  // the only part that a message may show
  SecretBytes user;
  SecretBytes password;
  bool tls = false;
};

// Chooses the proxy for each URL.
class ProxyRules {
 public:
  // An address is [http[s]://][user:password@]host[:port].
  explicit ProxyRules(const ProxyOptions& options);

  // Fails only if this URL needs a proxy whose address is unusable. Errors name the variable and never quote
  // it.
  Result<std::optional<Proxy>> For(const Url& url) const;
  bool uses_tls() const;

 private:
  Result<std::optional<Proxy>> https_;
  Result<std::optional<Proxy>> http_;
  std::string exemptions_;  // NO_PROXY in lower case, separated by commas
};

}  // namespace kvsync::http
