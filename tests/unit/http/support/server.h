#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "authority.h"
#include "base/value.h"

// NOLINTBEGIN(readability-identifier-naming): OpenSSL's names
struct ssl_st;
struct ssl_ctx_st;
// NOLINTEND(readability-identifier-naming)

namespace kvsync::http {

// A request as the server saw it.
struct Received {
  std::string line;   // "GET /path"
  StringMap headers;  // names in lower case
  std::string body;
  std::string server_name;  // from the TLS handshake
  int ordinal = 0;          // among its connection's requests, from 0
  bool resumed = false;     // whether the TLS handshake was
};

// The server's end of a connection. Calls block.
class Peer {
 public:
  Peer(int socket, ssl_st* tls) : socket_(socket), tls_(tls) {}

  std::optional<Received> ReadRequest();
  // Nothing if the client closes first.
  std::optional<std::string> Read(size_t size);
  bool Write(std::string_view bytes);
  bool WriteChunk(std::string_view bytes);
  void Reply(std::string_view body, int status = 200, std::string_view header_lines = "");
  // Returns once the client has closed.
  void Hang();
  // End the connection when the handler returns, with FIN or RST.
  void Close() { closed_ = true; }
  void Reset();
  // Acts as a proxy's tunnel to a port of 127.0.0.1.
  void Tunnel(uint16_t port);

 private:
  bool ReadMore();

  int socket_;
  ssl_st* tls_;
  std::string unread_;
  int requests_ = 0;
  bool closed_ = false;
};

constexpr std::string_view kChunkedHead = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";

// A socket bound to a loopback address. Until it listens, connections to it are refused.
class Port {
 public:
  explicit Port(const std::string& address = "127.0.0.1", uint16_t number = 0);
  Port(const Port&) = delete;
  Port& operator=(const Port&) = delete;
  ~Port();

  // Fills the queue of connections, after which the kernel drops new ones without an answer.
  void DropPackets();

  int socket() const { return socket_; }
  uint16_t number() const { return number_; }  // 0 if the address is not available

 private:
  int socket_ = -1;
  int filler_ = -1;
  uint16_t number_ = 0;
};

struct ServerOptions {
  Identity identity;             // none means plain HTTP
  std::string client_authority;  // if set, clients need a certificate from it
  bool only_old_tls = false;
  std::string address = "127.0.0.1";
  bool only_tls_1_2 = false;
  bool http2 = false;  // the handler then gets the request "PRI *", and reads the frames itself
};

// An HTTP server with a thread for each connection, whose handler writes whatever bytes it likes.
class Server {
 public:
  using Handler = std::function<void(const Received&, Peer&)>;

  Server(const ServerOptions& options, Handler handler);
  ~Server();

  uint16_t port() const { return port_.number(); }
  std::string Url(std::string_view path = "/", std::string_view host = "localhost") const;

  int accepted() const { return accepted_; }
  size_t open() const;
  std::vector<Received> requests() const;

 private:
  void Accept();
  void Serve(int socket);

  Port port_;
  Handler handler_;
  std::shared_ptr<ssl_ctx_st> tls_;
  std::atomic<int> accepted_ = 0;
  mutable std::mutex mutex_;
  std::set<int> sockets_;
  std::vector<Received> requests_;
  std::vector<std::thread> threads_;
  std::thread acceptor_;
};

}  // namespace kvsync::http
