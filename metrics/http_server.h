#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/clock.h"
#include "base/result.h"

namespace kvsync::metrics {

struct Page {
  int status = 200;
  std::string text;
};

// Serves a few plain-text pages on a thread of its own, one request to a connection. Its memory and its
// descriptors are bounded whatever clients do, and no client can keep another from being answered.
class HttpServer {
 public:
  // Callable from any thread, until the server is destroyed. `write` runs on the server's thread.
  using Deliver = std::function<void(std::function<Page()> write)>;
  // Runs on the server's thread, and is not called again before it has delivered. Requests that arrive
  // meanwhile share the next page.
  using Source = std::function<void(Deliver)>;

  struct Options {
    // HOST:PORT. An empty HOST, or [::], means every address of IPv4 and, if the machine has it, of IPv6.
    std::string address;
    std::map<std::string, Source> sources;  // by path
    // A request whose source takes longer gets `overdue`.
    Duration patience;
    Page overdue;
  };

  static Result<std::unique_ptr<HttpServer>> Listen(Options options);
  virtual ~HttpServer() = default;

  virtual int port() const = 0;
};

}  // namespace kvsync::metrics
