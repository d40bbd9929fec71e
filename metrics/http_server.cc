#include "metrics/http_server.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <deque>
#include <list>
#include <thread>
#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>

namespace kvsync::metrics {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

constexpr size_t kMaxClients = 128;
constexpr size_t kMaxRequestBytes = size_t{16} << 10;
constexpr int kSendBufferBytes = 128 << 10;
// This many pages of one path may wait for slow readers. The readers of an older page are dropped.
constexpr size_t kMaxPagesHeld = 4;
constexpr Duration kReadTime = std::chrono::seconds(5);
constexpr Duration kWriteTime = std::chrono::seconds(30);
constexpr Duration kAcceptPause = std::chrono::milliseconds(50);

error_code Bind(tcp::acceptor& acceptor, const tcp::endpoint& where) {
  error_code error;
  std::ignore = acceptor.close(error);
  if (acceptor.open(where.protocol(), error)) return error;
  if (acceptor.set_option(tcp::acceptor::reuse_address(true), error)) return error;
  if (acceptor.set_option(tcp::acceptor::send_buffer_size(kSendBufferBytes), error)) return error;
  if (where.address().is_v6() && acceptor.set_option(asio::ip::v6_only(false), error)) return error;
  if (acceptor.bind(where, error)) return error;
  return acceptor.listen(tcp::acceptor::max_listen_connections, error);
}

error_code Bind(tcp::acceptor& acceptor, std::string_view address) {
  const size_t colon = address.rfind(':');
  uint16_t port = 0;
  const char* last = address.data() + address.size();
  if (colon == std::string_view::npos ||
      std::from_chars(address.data() + colon + 1, last, port).ec != std::errc())
    return asio::error::invalid_argument;
  std::string_view host = address.substr(0, colon);
  if (host.starts_with('[')) host = host.substr(1, host.size() - 2);

  if (host.empty() || host == "::") {
    const error_code error = Bind(acceptor, tcp::endpoint(tcp::v6(), port));
    return !error || error == asio::error::address_in_use ? error
                                                          : Bind(acceptor, tcp::endpoint(tcp::v4(), port));
  }
  error_code error;
  const auto found =
      tcp::resolver(acceptor.get_executor()).resolve(std::string(host), "0", tcp::resolver::passive, error);
  if (error) return error;
  const auto v4 =
      std::ranges::find_if(found, [](const auto& entry) { return entry.endpoint().address().is_v4(); });
  return Bind(acceptor, tcp::endpoint((v4 == found.end() ? found.begin() : v4)->endpoint().address(), port));
}

class BeastServer final : public HttpServer {
 public:
  explicit BeastServer(Options options) : options_(std::move(options)) {
    for (const auto& [path, source] : options_.sources) routes_[path].source = source;
  }

  ~BeastServer() override {
    context_.stop();
    if (thread_.joinable()) thread_.join();
  }

  error_code Start() {
    error_code error = Bind(acceptor_, options_.address);
    if (!error) port_ = acceptor_.local_endpoint(error).port();
    if (error) return error;
    Accept();
    thread_ = std::thread([this] { context_.run(); });
    return {};
  }

  int port() const override { return port_; }

 private:
  using PagePtr = std::shared_ptr<const Page>;

  struct Route {
    Source source;
    uint64_t round = 0;  // how often the source has been asked
    bool asking = false;
    std::deque<std::weak_ptr<const Page>> held;  // oldest first
  };

  struct Client {
    explicit Client(tcp::socket accepted) : socket(std::move(accepted)), deadline(socket.get_executor()) {}

    tcp::socket socket;
    asio::steady_timer deadline;
    asio::ip::address peer;
    boost::beast::flat_buffer buffer{kMaxRequestBytes};
    http::request_parser<http::empty_body> parser;
    const Route* awaited = nullptr;
    uint64_t round = 0;  // the first whose page is new enough
    std::string head;
    PagePtr page;
  };
  using ClientPtr = std::shared_ptr<Client>;

  void Accept() {
    acceptor_.async_accept([this](error_code error, tcp::socket socket) {
      if (!error) {
        Welcome(std::make_shared<Client>(std::move(socket)));
        return Accept();
      }
      // The process is probably out of descriptors.
      MakeRoom();
      pause_.expires_after(kAcceptPause);
      pause_.async_wait([this](error_code) { Accept(); });
    });
  }

  void Welcome(const ClientPtr& client) {
    if (clients_.size() >= kMaxClients) MakeRoom();
    error_code ignored;
    client->peer = client->socket.remote_endpoint(ignored).address();
    clients_.push_back(client);
    SetDeadline(client, kReadTime);
    client->parser.header_limit(kMaxRequestBytes);
    http::async_read_header(client->socket, client->buffer, client->parser,
                            [this, client](error_code error, size_t) {
                              if (error || !client->socket.is_open()) return Drop(client);
                              OnRequest(client);
                            });
  }

  // Drops a client of the host that has the most: the oldest that is not waiting for us, or else the oldest.
  void MakeRoom() {
    std::map<asio::ip::address, size_t> counts;
    for (const ClientPtr& client : clients_) ++counts[client->peer];
    const auto victim = std::ranges::max_element(clients_, {}, [&](const ClientPtr& client) {
      return std::pair(counts[client->peer], client->awaited == nullptr);
    });
    if (victim != clients_.end()) Drop(ClientPtr(*victim));
  }

  void SetDeadline(const ClientPtr& client, Duration time) {
    client->deadline.expires_after(time);
    client->deadline.async_wait([this, client](error_code error) {
      // A wait that had already ended is not cancelled by a new deadline.
      if (error || client->deadline.expiry() > std::chrono::steady_clock::now()) return;
      client->awaited != nullptr ? Send(client, std::make_shared<Page>(options_.overdue)) : Drop(client);
    });
  }

  void OnRequest(const ClientPtr& client) {
    const auto& request = client->parser.get();
    const auto found = routes_.find(std::string(request.target().substr(0, request.target().find('?'))));
    if (found == routes_.end()) return Send(client, std::make_shared<Page>(Page{404, "not found\n"}));
    if (request.method() != http::verb::get && request.method() != http::verb::head)
      return Send(client, std::make_shared<Page>(Page{405, "use GET\n"}));
    Route& route = found->second;
    client->awaited = &route;
    client->round = route.round + 1;
    SetDeadline(client, options_.patience);
    if (!route.asking) Ask(route);
  }

  void Ask(Route& route) {
    route.asking = true;
    ++route.round;
    route.source([this, &route](std::function<Page()> write) {
      asio::post(context_, [this, &route, write = std::move(write)] {
        OnPage(route, std::make_shared<Page>(write()));
      });
    });
  }

  void OnPage(Route& route, const PagePtr& page) {
    route.asking = false;
    std::erase_if(route.held, [](const auto& held) { return held.expired(); });
    route.held.push_back(page);
    PagePtr oldest;
    if (route.held.size() > kMaxPagesHeld) {
      oldest = route.held.front().lock();
      route.held.pop_front();
    }
    bool more = false;
    for (const ClientPtr& client : std::vector(clients_.begin(), clients_.end())) {
      if (oldest && client->page == oldest) Drop(client);
      if (client->awaited != &route) continue;
      if (client->round <= route.round) {
        Send(client, page);
      } else {
        more = true;
      }
    }
    if (more) Ask(route);
  }

  void Send(const ClientPtr& client, PagePtr page) {
    client->awaited = nullptr;
    client->head = fmt::format(
        "HTTP/1.1 {} {}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\nContent-Length: {}\r\n"
        "Connection: close\r\n\r\n",
        page->status, std::string(http::obsolete_reason(http::int_to_status(page->status))),
        page->text.size());
    client->page = std::move(page);
    const bool head_only = client->parser.get().method() == http::verb::head;
    const std::array<asio::const_buffer, 2> parts{
        asio::buffer(client->head), head_only ? asio::const_buffer() : asio::buffer(client->page->text)};
    SetDeadline(client, kWriteTime);
    asio::async_write(client->socket, parts, [this, client](error_code, size_t) { Drop(client); });
  }

  void Drop(const ClientPtr& client) {
    error_code ignored;
    std::ignore = client->socket.close(ignored);
    client->deadline.cancel();
    client->awaited = nullptr;
    clients_.remove(client);
  }

  const Options options_;
  std::map<std::string, Route> routes_;
  asio::io_context context_{1};
  tcp::acceptor acceptor_{context_};
  asio::steady_timer pause_{context_};
  std::list<ClientPtr> clients_;  // oldest first
  int port_ = 0;
  std::thread thread_;
};

}  // namespace

Result<std::unique_ptr<HttpServer>> HttpServer::Listen(Options options) {
  const std::string address = options.address;
  auto server = std::make_unique<BeastServer>(std::move(options));
  if (const error_code error = server->Start()) {
    return InvalidSpec("cannot listen on {} ({}); free the port, or choose another with --metrics-address",
                       address, error.message());
  }
  return server;
}

}  // namespace kvsync::metrics
