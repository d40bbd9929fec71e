#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/result.h"
#include "http/fault.h"
#include "http/resumption_cache.h"
#include "http/transport.h"
#include "http/trust_store.h"

namespace kvsync::http {

// TlsOptions, parsed and checked. Copies share the certificates, the key and the sessions.
struct TlsSettings {
  static Result<TlsSettings> Load(const TlsOptions& options);

  std::shared_ptr<TrustStore> trust;           // null if verification is skipped
  std::shared_ptr<ResumptionCache> resumable;  // null if every handshake must be a full one
  Certificates client_chain;
  std::shared_ptr<EVP_PKEY> client_key;
  std::string server_name;
  std::function<void(std::vector<std::string>)> on_server_names;
};

// Takes one connection's TLS decisions away from the HTTP library, and learns why a handshake failed.
// It belongs to the thread that drives the connection.
class TlsSession {
 public:
  // `on_record` hears the size of each record that arrives, from inside OpenSSL.
  TlsSession(TlsSettings settings, const HostPort& server, std::function<void(size_t)> on_record);
  ~TlsSession();
  TlsSession(const TlsSession&) = delete;
  TlsSession& operator=(const TlsSession&) = delete;

  // Sets up a context that serves this connection only, and which the session must outlive. The library must
  // send no server name of its own, and must ask for the peer to be verified if verifies() says so.
  [[nodiscard]] bool Configure(SSL_CTX* context);

  bool verifies() const { return settings_.trust != nullptr; }
  const std::optional<Fault>& fault() const { return fault_; }

 private:
  struct Callbacks;

  TlsSettings settings_;
  std::string name_;
  std::string resumption_key_;
  std::function<void(size_t)> on_record_;
  std::optional<Fault> fault_;
  std::optional<ResumptionCache::Time> verified_until_;  // set only by a full handshake
  bool resuming_ = false;  // a session was offered, and the handshake has not ended
};

}  // namespace kvsync::http
