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
};

// Chooses the proxy for each URL.
class ProxyRules {
 public:
  // An address is [http://][user:password@]host[:port]. Errors name the variable and never quote it.
  static Result<ProxyRules> Parse(const ProxyOptions& options);

  std::optional<Proxy> For(const Url& url) const;

 private:
  std::optional<Proxy> https_;
  std::optional<Proxy> http_;
  std::string exemptions_;  // NO_PROXY in lower case, separated by commas
};

}  // namespace kvsync::http
