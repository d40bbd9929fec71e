#include "server.h"

#include <fmt/core.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <stdexcept>

#include "base/text.h"
#include "http/trust_store.h"

namespace kvsync::http {
namespace {

using Endpoint = std::shared_ptr<addrinfo>;

Endpoint EndpointOf(const std::string& address, uint16_t port) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(address.c_str(), std::to_string(port).c_str(), &hints, &found) != 0)
    throw std::invalid_argument(address);
  return {found, freeaddrinfo};
}

int Connect(const std::string& address, uint16_t port) {
  const Endpoint endpoint = EndpointOf(address, port);
  const int client = socket(endpoint->ai_family, SOCK_STREAM, 0);
  if (connect(client, endpoint->ai_addr, endpoint->ai_addrlen) != 0) shutdown(client, SHUT_RDWR);
  return client;
}

std::shared_ptr<BIO> Reading(const std::string& text) {
  return {BIO_new_mem_buf(text.c_str(), -1), BIO_free};
}

std::shared_ptr<X509> CertificateOf(const std::string& pem) {
  return {PEM_read_bio_X509(Reading(pem).get(), nullptr, nullptr, nullptr), X509_free};
}

std::shared_ptr<SSL_CTX> MakeContext(const ServerOptions& options) {
  if (options.identity.key.empty()) return nullptr;
  std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  const std::shared_ptr<EVP_PKEY> key(
      PEM_read_bio_PrivateKey(Reading(options.identity.key).get(), nullptr, nullptr, nullptr), EVP_PKEY_free);
  const Certificates chain = ParseCertificates(options.identity.certificate);
  SSL_CTX_use_certificate(context.get(), chain.front().get());
  for (size_t i = 1; i < chain.size(); ++i) SSL_CTX_add1_chain_cert(context.get(), chain[i].get());
  SSL_CTX_use_PrivateKey(context.get(), key.get());
  if (!options.client_authority.empty()) {
    X509_STORE_add_cert(SSL_CTX_get_cert_store(context.get()), CertificateOf(options.client_authority).get());
    SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  }
  if (options.only_old_tls) {
    SSL_CTX_set_security_level(context.get(), 0);
    SSL_CTX_set_min_proto_version(context.get(), TLS1_VERSION);
    SSL_CTX_set_max_proto_version(context.get(), TLS1_1_VERSION);
  }
  if (options.only_tls_1_2) SSL_CTX_set_max_proto_version(context.get(), TLS1_2_VERSION);
  if (options.http2) {
    const auto first_offered = [](SSL*, const unsigned char** name, unsigned char* size,
                                  const unsigned char* offered, unsigned, void*) {
      *size = offered[0];
      *name = offered + 1;
      return SSL_TLSEXT_ERR_OK;
    };
    SSL_CTX_set_alpn_select_cb(context.get(), first_offered, nullptr);
  }
  return context;
}

}  // namespace

bool Peer::ReadMore() {
  std::array<char, 16384> block{};
  const ssize_t size = tls_ != nullptr ? SSL_read(tls_, block.data(), block.size())
                                       : read(socket_, block.data(), block.size());
  if (size > 0) unread_.append(block.data(), size);
  return size > 0;
}

std::optional<Received> Peer::ReadRequest() {
  if (closed_) return std::nullopt;
  while (unread_.find("\r\n\r\n") == std::string::npos) {
    if (!ReadMore()) return std::nullopt;
    if (unread_.front() == SSL3_RT_HANDSHAKE) {
      Reply("this port serves plain HTTP", 400);
      return std::nullopt;
    }
  }
  const std::string head = unread_.substr(0, unread_.find("\r\n\r\n"));
  unread_.erase(0, head.size() + 4);
  Received request{.line = head.substr(0, head.find(" HTTP/")), .ordinal = requests_++};
  for (const std::string_view line : Split(head, '\n')) {
    const size_t colon = line.find(':');
    if (line.data() != head.data())
      request.headers[Lower(line.substr(0, colon))] = Trim(line.substr(colon + 1));
  }
  const size_t size =
      request.headers.contains("content-length") ? stoul(request.headers["content-length"]) : 0;
  while (unread_.size() < size) {
    if (!ReadMore()) return std::nullopt;
  }
  request.body = unread_.substr(0, size);
  unread_.erase(0, size);
  const char* name = tls_ == nullptr ? nullptr : SSL_get_servername(tls_, TLSEXT_NAMETYPE_host_name);
  if (name != nullptr) request.server_name = name;
  request.resumed = tls_ != nullptr && SSL_session_reused(tls_) == 1;
  return request;
}

std::optional<std::string> Peer::Read(size_t size) {
  while (unread_.size() < size) {
    if (!ReadMore()) return std::nullopt;
  }
  std::string bytes = unread_.substr(0, size);
  unread_.erase(0, size);
  return bytes;
}

bool Peer::Write(std::string_view bytes) {
  const auto size = static_cast<int>(bytes.size());
  return (tls_ != nullptr ? SSL_write(tls_, bytes.data(), size) : write(socket_, bytes.data(), size)) == size;
}

bool Peer::WriteChunk(std::string_view bytes) {
  return Write(fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes));
}

void Peer::Reply(std::string_view body, int status, std::string_view header_lines) {
  Write(fmt::format("HTTP/1.1 {} Reply\r\n{}Content-Length: {}\r\n\r\n{}", status, header_lines, body.size(),
                    body));
}

void Peer::Hang() {
  while (ReadMore()) unread_.clear();
  Close();
}

void Peer::Reset() {
  const linger abort{1, 0};
  setsockopt(socket_, SOL_SOCKET, SO_LINGER, &abort, sizeof abort);
  Close();
}

void Peer::Tunnel(uint16_t port) {
  Peer far(Connect("127.0.0.1", port), nullptr);
  const auto relay = [](Peer& from, Peer& to) {
    return from.ReadMore() && to.Write(std::exchange(from.unread_, {}));
  };
  std::array<pollfd, 2> ends{{{socket_, POLLIN, 0}, {far.socket_, POLLIN, 0}}};
  bool open = Write("HTTP/1.1 200 Connection established\r\n\r\n");
  while (open && poll(ends.data(), ends.size(), -1) > 0) {
    open = ends[0].revents != 0 ? relay(*this, far) : relay(far, *this);
  }
  close(far.socket_);
  Close();
}

Port::Port(const std::string& address, uint16_t number) {
  const Endpoint endpoint = EndpointOf(address, number);
  socket_ = ::socket(endpoint->ai_family, SOCK_STREAM, 0);
  if (bind(socket_, endpoint->ai_addr, endpoint->ai_addrlen) != 0) return;
  sockaddr_in6 bound{};  // the port is in the same place for IPv4
  socklen_t size = sizeof bound;
  getsockname(socket_, reinterpret_cast<sockaddr*>(&bound), &size);
  number_ = ntohs(bound.sin6_port);
}

Port::~Port() {
  close(socket_);
  if (filler_ >= 0) close(filler_);
}

void Port::DropPackets() {
  listen(socket_, 0);
  sockaddr_storage bound{};
  socklen_t size = sizeof bound;
  getsockname(socket_, reinterpret_cast<sockaddr*>(&bound), &size);
  filler_ = ::socket(bound.ss_family, SOCK_STREAM, 0);
  if (connect(filler_, reinterpret_cast<sockaddr*>(&bound), size) != 0) number_ = 0;
}

Server::Server(const ServerOptions& options, Handler handler)
    : port_(options.address), handler_(std::move(handler)), tls_(MakeContext(options)) {
  listen(port_.socket(), SOMAXCONN);
  acceptor_ = std::thread([this] { Accept(); });
}

Server::~Server() {
  shutdown(port_.socket(), SHUT_RDWR);
  acceptor_.join();
  {
    const std::lock_guard lock(mutex_);
    for (const int socket : sockets_) shutdown(socket, SHUT_RDWR);
  }
  for (std::thread& thread : threads_) thread.join();
}

std::string Server::Url(std::string_view path, std::string_view host) const {
  return fmt::format("{}://{}:{}{}", tls_ ? "https" : "http", host, port(), path);
}

size_t Server::open() const {
  const std::lock_guard lock(mutex_);
  return sockets_.size();
}

std::vector<Received> Server::requests() const {
  const std::lock_guard lock(mutex_);
  return requests_;
}

void Server::Accept() {
  // For the server's threads only, so that a SIGPIPE from the transport would end the test.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  for (int socket = 0; (socket = accept(port_.socket(), nullptr, nullptr)) >= 0;) {
    const int on = 1;
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    const std::lock_guard lock(mutex_);
    if (sockets_.empty()) {
      for (std::thread& finished : std::exchange(threads_, {})) finished.join();
    }
    sockets_.insert(socket);
    ++accepted_;
    threads_.emplace_back([this, socket] { Serve(socket); });
  }
}

void Server::Serve(int socket) {
  const std::shared_ptr<SSL> tls(tls_ ? SSL_new(tls_.get()) : nullptr, SSL_free);
  Peer peer(socket, tls.get());
  if (tls && (SSL_set_fd(tls.get(), socket) != 1 || SSL_accept(tls.get()) != 1)) {
    Peer(socket, nullptr).Hang();  // closing now could reset the connection before the alert is read
    peer.Close();
  }
  while (const std::optional<Received> request = peer.ReadRequest()) {
    {
      const std::lock_guard lock(mutex_);
      requests_.push_back(*request);
    }
    handler_(*request, peer);
  }
  const std::lock_guard lock(mutex_);
  sockets_.erase(socket);
  close(socket);
}

}  // namespace kvsync::http
