#pragma once

#include <openssl/ssl.h>

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace kvsync::http {

// The latest TLS session of a few servers. A resumed handshake checks no certificate, so a cache serves one
// set of roots only, and a key names all that was verified. Callable from any thread.
//
// Sessions are copied in and out, since OpenSSL spoils one whose connection ends without a goodbye.
class ResumptionCache {
 public:
  using Time = std::chrono::system_clock::time_point;

  // When the cache is full, the session that expires first makes room.
  void Store(const std::string& key, const SSL_SESSION& session, Time expires);
  // Null if there is none, or it has expired.
  std::shared_ptr<SSL_SESSION> Find(const std::string& key);
  void Forget(const std::string& key);

 private:
  struct Entry {
    std::shared_ptr<SSL_SESSION> session;
    Time expires;
  };

  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace kvsync::http
