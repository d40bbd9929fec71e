#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/loop.h"
#include "base/result.h"
#include "base/secret_bytes.h"
#include "base/value.h"

namespace kvsync::http {

struct Response;

struct Request {
  std::string method = "GET";
  std::string url;  // absolute, with its path and query already percent-encoded
  StringMap headers;
  SecretBytes bearer_token;
  std::string content_type;
  SecretBytes body;
  // Covers the whole exchange, from the name lookup to the last byte. A wait for a connection comes on
  // top, and ends only if the server answers nothing for as long.
  Duration timeout = std::chrono::seconds(30);
  size_t max_body_bytes = size_t{1} << 20;
  bool bypass_proxy = false;
  // If set, a 200 reply's body comes here piece by piece, on the engine thread, instead of being collected;
  // max_body_bytes then bounds what may wait for the engine. It may drop the request's Handle.
  std::function<void(std::string_view)> on_data;
  // With on_data: runs on the engine thread when a 200 reply begins. It must not drop the Handle.
  Task on_open;
  // A connection that has been idle for longer is not trusted to be alive.
  Duration max_idle = Duration::max();
  // Whether it does no harm if the server carries it out twice.
  bool repeatable = true;
  // Says whether a reply is one that the host's right address would not give. The host's connections are then
  // soon replaced, so that its name is looked up again, by us or by the proxy.
  bool (*is_misdirected)(const Response&) = nullptr;
};

struct Response {
  int status = 0;
  StringMap headers;  // names in lower case
  SecretBytes body;

  // The wait that a Retry-After header asks for; zero if there is none.
  Duration RetryAfter() const;
};

// An HTTP client with pooled connections. It never follows a redirect. After a reset on a pooled
// connection it sends a repeatable request once more.
class Transport {
 public:
  virtual ~Transport() = default;

  // Any status is a Response. Having none is VaultUnreachable with kRetry, and a message that names the
  // cause, the host, its resolved address and the proxy; callers that talk to others change the reason.
  virtual Handle Send(Request request, Callback<Response> done) = 0;
};

struct TlsOptions {
  bool system_roots = true;  // SSL_CERT_FILE if set, else the system's bundle
  std::string roots_pem;     // trusted as well
  std::string client_certificate_pem;
  SecretBytes client_key_pem;
  std::string server_name;  // expected in the certificate instead of the URL's host
  bool skip_verification = false;
  // Hears the DNS names of each certificate that passes, on a thread other than the engine's.
  std::function<void(std::vector<std::string>)> on_server_names;
  // Requests share connections to a server that is reached without a proxy and agrees to HTTP/2.
  bool offer_http2 = false;
};

struct ProxyOptions {
  // HTTPS_PROXY, HTTP_PROXY and NO_PROXY, in either case.
  static ProxyOptions FromEnvironment();

  std::string https_proxy;
  std::string http_proxy;
  std::string no_proxy;
  std::string
      roots_pem;  // trusted for an https:// proxy, as well as the system's roots and the transport's own
};

// For all of a transport's servers together. ConnectionPool says how they are shared.
struct ConnectionLimits {
  size_t connections = SIZE_MAX;
  size_t handshakes = SIZE_MAX;
};

using Addresses = std::vector<std::string>;
// Returns a name's IP addresses, or none. It may block for long, and may outlive the transport.
using Lookup = std::function<Addresses(const std::string& host)>;
Addresses SystemLookup(const std::string& host);

// Call once at the top of main, before any thread starts.
void InitializeTransports();

// Fails if a certificate or key cannot be read. A fault in the proxy settings fails only the requests that
// need that proxy. Drop every Handle before the transport, and the transport before the loop.
Result<std::unique_ptr<Transport>> MakeTransport(Loop& loop, const TlsOptions& tls, const ProxyOptions& proxy,
                                                 ConnectionLimits limits = {}, Lookup lookup = SystemLookup);

}  // namespace kvsync::http
