#pragma once

#include <memory>
#include <string>

#include "base/result.h"
#include "http/exchange.h"
#include "http/fault.h"
#include "http/tls.h"
#include "http/transport.h"
#include "http/url.h"

namespace kvsync::http {

// What an HTTP library has to provide.

// One connection to one address, made by its first request. Its methods run on the library's thread.
class Connection {
 public:
  virtual ~Connection() = default;

  // One request at a time, and another only if the last one left the connection reusable. It is sent once.
  virtual void Send(const Request& request, const Url& url, std::shared_ptr<Exchange> exchange) = 0;
  // Ends any request. A library's connection must be closed before it is released.
  virtual void Close() {}
};

// The engine thread's way into the library.
class Dialer {
 public:
  static std::unique_ptr<Dialer> Create();

  // Its connections go first. Returns when the library has let go of them.
  virtual ~Dialer() = default;

  // `address` is an IP address of the route's first hop.
  virtual std::shared_ptr<Connection> Dial(const TlsSettings& tls, const Route& route,
                                           const std::string& address) = 0;

  // Runs `task` on the library's thread, after the work that it has now.
  virtual void Post(Task task) = 0;
};

// Returns the request's URL, unless some part of the request could change the meaning of another on the
// wire. Errors quote nothing, since any part may hold a credential.
Result<Url> CheckRequest(const Request& request);

}  // namespace kvsync::http
