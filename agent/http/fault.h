#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "http/proxy.h"
#include "http/url.h"

namespace kvsync::http {

enum class Cause : uint8_t {
  kUnresolvable,
  kLookupTimedOut,
  kRefused,
  kNoConnection,
  kProxyRefused,
  kUnknownAuthority,
  kOutOfDate,
  kWrongName,
  kClientCertificate,
  kHandshake,
  kReset,
  kMalformed,
  kTruncated,
  kTooLarge,
  kOverflow,
  kTimedOut,
  kNoHttp2,
  kInternal,
};

// Why a request got no reply.
struct Fault {
  Cause cause;
  std::string detail;     // must be the same for each retry
  bool at_proxy = false;  // it lies in the TLS of an https:// proxy, and not in the server's
};

// For a connect that failed with this errno.
Fault ConnectFault(int error);

// The way to a server.
struct Route {
  // Whom the socket connects to.
  const HostPort& FirstHop() const { return proxy ? proxy->server : url.server; }

  Url url;
  std::optional<Proxy> proxy;
  std::vector<std::string> addresses;  // of the first hop; empty until it is resolved
};

// Says what happened, on the way to where, and what to do about it.
Error Explain(const Fault& fault, const Route& route);

// Explain sets this fact if the reply was longer than the request allowed.
inline constexpr const char* kExceededFact = "exceeded";

}  // namespace kvsync::http
