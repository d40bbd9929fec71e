#pragma once

#include <memory>
#include <string>

#include "http/exchange.h"
#include "http/tls.h"

namespace kvsync::http {

class IoThread;

// Reaches https:// proxies. cpprestsdk cannot speak TLS inside TLS, so the HTTP library is given a plain
// proxy on loopback, and the relay carries its bytes to the real one. That also leaves the proxy's
// certificate to TlsSession with either library. It has a thread of its own, and must outlive its Tunnels.
class ProxyRelay {
 public:
  // One connection to the proxy, for one connection of the library. It belongs to the engine thread.
  class Tunnel {
   public:
    virtual ~Tunnel() = default;

    // Where the library is to connect.
    virtual HostPort entrance() const = 0;
    // Call this once, before the library connects. A failure to reach the proxy ends `first`. If there is no
    // entrance, that has happened already, and the result is false.
    [[nodiscard]] virtual bool Start(std::shared_ptr<Exchange> first) = 0;
  };

  explicit ProxyRelay(TlsSettings tls);
  ~ProxyRelay();

  // `address` is an IP address of `proxy`.
  std::unique_ptr<Tunnel> Open(const HostPort& proxy, const std::string& address);

 private:
  const TlsSettings tls_;
  std::unique_ptr<IoThread> thread_;  // null until the first tunnel
};

}  // namespace kvsync::http
