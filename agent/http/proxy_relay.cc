#include "http/proxy_relay.h"

#include <openssl/crypto.h>

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/write.hpp>

#include "http/io_thread.h"

namespace kvsync::http {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using ErrorCode = boost::system::error_code;

// A tunnel's sockets. After the constructor, only the relay's thread touches them.
class Link : public std::enable_shared_from_this<Link> {
 public:
  // Throws if there is no port to be had.
  Link(asio::io_context& context, const TlsSettings& tls, const HostPort& name, tcp::endpoint proxy,
       const tcp::endpoint& loopback)
      : proxy_(std::move(proxy)),
        session_(tls, name, [](size_t) {}),
        listener_(context, loopback, false),
        near_(context),
        far_(context, Configured()) {}
  ~Link() { OPENSSL_cleanse(up_.data(), up_.size()); }  // it has held the proxy's password

  uint16_t port() const { return listener_.local_endpoint().port(); }

  // The listener takes one connection but stays open, so that no other process can take its port and be sent
  // the proxy's password.
  void Accept(std::shared_ptr<Exchange> first) {
    first_ = std::move(first);
    listener_.async_accept(near_, [self = shared_from_this()](ErrorCode error) {
      error ? self->Fail(ConnectFault(error.value())) : self->Connect();
    });
  }

  void Close() {
    Disconnect();
    ErrorCode ignored;
    std::ignore = listener_.close(ignored);
  }

 private:
  using Buffer = std::array<char, 16384>;

  asio::ssl::context& Configured() {
    tls_context_.set_verify_mode(asio::ssl::verify_peer);
    if (!session_.Configure(tls_context_.native_handle()))
      throw boost::system::system_error(asio::error::no_memory);
    return tls_context_;
  }

  void Connect() {
    if (!listener_.is_open()) return;
    far_.next_layer().async_connect(proxy_, [self = shared_from_this()](ErrorCode error) {
      error ? self->Fail(ConnectFault(error.value())) : self->ShakeHands();
    });
  }

  void ShakeHands() {
    ErrorCode ignored;
    for (tcp::socket* socket : {&near_, &far_.next_layer()})
      std::ignore = socket->set_option(tcp::no_delay(true), ignored);
    far_.async_handshake(asio::ssl::stream_base::client, [self = shared_from_this()](ErrorCode error) {
      if (error) {
        Fault fault = self->session_.fault().value_or(Fault{Cause::kHandshake});
        fault.at_proxy = true;
        return self->Fail(std::move(fault));
      }
      self->first_.reset();
      self->Carry(self->near_, self->far_, self->up_);
      self->Carry(self->far_, self->near_, self->down_);
    });
  }

  template <typename From, typename To>
  void Carry(From& from, To& to, Buffer& buffer) {
    from.async_read_some(asio::buffer(buffer), [&, self = shared_from_this()](ErrorCode unread, size_t size) {
      if (unread) return self->Disconnect();
      asio::async_write(to, asio::buffer(buffer, size), [&, self](ErrorCode unwritten, size_t) {
        unwritten ? self->Disconnect() : self->Carry(from, to, buffer);
      });
    });
  }

  // The exchange hears the cause before the library finds its connection closed.
  void Fail(Fault fault) {
    std::exchange(first_, nullptr)->Fail(std::move(fault));
    Disconnect();
  }

  void Disconnect() {
    ErrorCode ignored;
    for (tcp::socket* socket : {&near_, &far_.next_layer()}) std::ignore = socket->close(ignored);
  }

  const tcp::endpoint proxy_;
  TlsSession session_;
  asio::ssl::context tls_context_{asio::ssl::context::tls_client};
  tcp::acceptor listener_;
  tcp::socket near_;
  asio::ssl::stream<tcp::socket> far_;
  std::shared_ptr<Exchange> first_;
  Buffer up_{};
  Buffer down_{};
};

class LoopbackTunnel final : public ProxyRelay::Tunnel {
 public:
  LoopbackTunnel(asio::io_context& context, const TlsSettings& tls, const HostPort& proxy,
                 const std::string& address)
      // A pod may have only the IP version that its proxy has.
      : context_(context), entrance_{address.find(':') == std::string::npos ? "127.0.0.1" : "::1"} {
    try {
      link_ = std::make_shared<Link>(context, tls, proxy,
                                     tcp::endpoint(asio::ip::make_address(address), proxy.port),
                                     tcp::endpoint(asio::ip::make_address(entrance_.host), 0));
      entrance_.port = link_->port();
    } catch (const boost::system::system_error& error) {
      fault_ = ConnectFault(error.code().value());
    }
  }

  ~LoopbackTunnel() override {
    if (link_) asio::post(context_, [link = std::move(link_)] { link->Close(); });
  }

  HostPort entrance() const override { return entrance_; }

  bool Start(std::shared_ptr<Exchange> first) override {
    if (fault_) {
      first->Fail(*fault_);
    } else {
      asio::post(context_, [link = link_, first = std::move(first)] { link->Accept(first); });
    }
    return !fault_;
  }

 private:
  asio::io_context& context_;
  HostPort entrance_;
  std::shared_ptr<Link> link_;
  std::optional<Fault> fault_;
};

}  // namespace

ProxyRelay::ProxyRelay(TlsSettings tls) : tls_(std::move(tls)) {}

ProxyRelay::~ProxyRelay() = default;

std::unique_ptr<ProxyRelay::Tunnel> ProxyRelay::Open(const HostPort& proxy, const std::string& address) {
  if (!thread_) thread_ = std::make_unique<IoThread>();
  return std::make_unique<LoopbackTunnel>(thread_->context(), tls_, proxy, address);
}

}  // namespace kvsync::http
