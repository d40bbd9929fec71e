#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/listeners.h"
#include "http/transport.h"

namespace kvsync::http {

// Looks each name up on a thread of its own, which nothing waits for: getaddrinfo cannot be interrupted, and
// one that hangs must not hold up other names, the workers or the process's exit. Those who ask for the same
// name meanwhile share that thread. Nothing is cached.
class Resolver {
 public:
  Resolver(Loop& loop, Lookup lookup);
  ~Resolver();

  // Gives the addresses sorted, IPv4 first.
  Handle Resolve(const std::string& host, std::function<void(const Addresses&)> done);

 private:
  struct Mailbox;
  using Waiters = Listeners<const Addresses&>;

  void StartThread(const std::string& host);
  void Answer(const std::string& host, const Addresses& addresses);

  Loop& loop_;
  Lookup lookup_;
  std::shared_ptr<Mailbox> mailbox_;
  std::map<std::string, std::shared_ptr<Waiters>> waiting_;
};

}  // namespace kvsync::http
