#include <set>

#include "base/text.h"
#include "http/connection.h"
#include "http/connection_pool.h"
#include "http/http2_dialer.h"
#include "http/proxy.h"
#include "http/proxy_relay.h"
#include "http/transport.h"

namespace kvsync::http {
namespace {

// What a transport's requests share.
struct Network {
  Dialer& DialerFor(const Route& route) {
    const bool shares = offers_http2 && route.url.tls && !route.proxy;
    if (!shares || without_http2.contains(route.url.server.ToString())) return *dialer;
    if (!http2_dialer) http2_dialer = MakeHttp2Dialer();
    return *http2_dialer;
  }

  Loop& loop;
  TlsSettings tls;
  Result<std::unique_ptr<ProxyRelay>> relay;  // null unless a proxy has TLS
  std::unique_ptr<Dialer> dialer;
  bool offers_http2;
  std::unique_ptr<Dialer> http2_dialer;  // null until it is needed
  std::set<std::string> without_http2;   // the servers that have declined it
  Resolver resolver;
  ConnectionPool pool;
};

// The engine thread's proxy for a library's connection. Destroying it closes the connection, in whatever
// state.
class PostedConnection final : public Connection {
 public:
  PostedConnection(Network& network, Route route, std::string address) : dialer_(network.DialerFor(route)) {
    if (route.proxy && route.proxy->tls) {
      tunnel_ = (*network.relay)->Open(route.proxy->server, address);
      route.proxy->server = tunnel_->entrance();
      address = route.proxy->server.host;
    }
    real_ = dialer_.Dial(network.tls, route, address);
  }
  ~PostedConnection() override {
    dialer_.Post([real = std::move(real_)]() mutable { std::exchange(real, nullptr)->Close(); });
  }

  void Send(const Request& request, const Url& url, std::shared_ptr<Exchange> exchange) override {
    if (tunnel_ && !std::exchange(used_, true) && !tunnel_->Start(exchange)) return;
    // Without on_data, whose captures belong to the engine thread.
    Request message{.method = request.method,
                    .headers = request.headers,
                    .bearer_token = request.bearer_token,
                    .content_type = request.content_type,
                    .body = request.body,
                    .max_idle = request.max_idle};
    dialer_.Post([real = real_.get(), message = std::move(message), url, exchange = std::move(exchange)] {
      real->Send(message, url, exchange);
    });
  }

 private:
  Dialer& dialer_;
  std::unique_ptr<ProxyRelay::Tunnel> tunnel_;  // to an https:// proxy
  bool used_ = false;
  std::shared_ptr<Connection> real_;
};

// An empty exchange makes the trip, since it may outlive the loop.
Handle AfterNetworkTurn(Loop& loop, Dialer& dialer, Task done) {
  const auto trip = std::make_shared<Exchange>(loop, 0, false,
                                               [done = std::move(done)](const Exchange::Update&) { done(); });
  dialer.Post([trip] { trip->Succeed(false); });
  return Handle([trip] { trip->Detach(); });
}

// One request, from its start to its deadline. In its turn it tries a pooled connection if there is one, and
// then a new connection to each address until one answers.
class Call : public std::enable_shared_from_this<Call> {
 public:
  Call(Network& network, Request request, Route route, Callback<Response> done)
      : network_(network), request_(std::move(request)), route_(std::move(route)), done_(std::move(done)) {}

  void Start() {
    reservation_.emplace(
        network_.pool, route_, request_.max_idle,
        [this](ConnectionPool::Reservation& reservation, std::unique_ptr<Connection> pooled) {
          SetDeadline(request_.timeout);
          if (!pooled) return Resolve();
          reused_ = true;
          route_.addresses = reservation.addresses();
          SendOn(std::move(pooled));
        });
    if (reservation_->waiting()) SetDeadline(request_.timeout);
  }

  void Stop() {
    deadline_.Cancel();
    EndAttempt();
    reservation_.reset();
  }

 private:
  void SetDeadline(Duration time) {
    deadline_ = network_.loop.After(time, [this] { OnDeadline(); });
  }

  void OnDeadline() {
    if (reservation_->waiting()) {
      // Waiting for our own limits is no fault of the server's.
      const Duration left = reservation_->quiet_since() + request_.timeout - network_.loop.Now();
      if (left > Duration::zero()) return SetDeadline(left);
      route_.addresses = reservation_->addresses();
    } else {
      reservation_->OnTimeout();
    }
    Fail({route_.addresses.empty() ? Cause::kLookupTimedOut : Cause::kTimedOut});
  }

  void Resolve() {
    EndAttempt();
    reused_ = false;
    step_ = network_.resolver.Resolve(route_.FirstHop().host, [this](const Addresses& addresses) {
      route_.addresses = reservation_->addresses() = addresses;
      if (addresses.empty()) return Fail({Cause::kUnresolvable, route_.FirstHop().host});
      DialNext();
    });
  }

  bool HasNextAddress() const { return next_address_ < route_.addresses.size(); }

  void DialNext() {
    EndAttempt();
    SendOn(std::make_unique<PostedConnection>(network_, route_, route_.addresses[next_address_++]));
    if (!HasNextAddress()) return;
    // An address that drops packets gets a part of the time, not all of it.
    step_ = network_.loop.After(std::min<Duration>(request_.timeout / 4, std::chrono::seconds(5)), [this] {
      if (!exchange_->reached()) DialNext();
    });
  }

  void SendOn(std::unique_ptr<Connection> connection) {
    connection_ = std::move(connection);
    exchange_ =
        std::make_shared<Exchange>(network_.loop, request_.max_body_bytes, request_.on_data != nullptr,
                                   [this](Exchange::Update update) { OnUpdate(std::move(update)); });
    connection_->Send(request_, route_.url, exchange_);
  }

  void EndAttempt() {
    step_.Cancel();
    if (const auto exchange = std::exchange(exchange_, nullptr)) exchange->Detach();
    connection_.reset();
  }

  void OnUpdate(Exchange::Update update) {
    const auto self = shared_from_this();  // on_data may drop the Handle
    if (update.streaming && request_.on_open) std::exchange(request_.on_open, nullptr)();
    if (!update.streamed.empty()) request_.on_data(update.streamed.Reveal());
    if (!exchange_ || !update.ended) return;
    if (update.fault) return Recover(*update.fault);
    if (request_.is_misdirected != nullptr && request_.is_misdirected(update.response))
      reservation_->OnMisdirected();
    reservation_->OnReply(update.reusable ? std::move(connection_) : nullptr);
    Finish(std::move(update.response));
  }

  void Recover(const Fault& fault) {
    if (fault.cause == Cause::kNoHttp2) {
      network_.without_http2.insert(route_.url.server.ToString());
      next_address_ = 0;
      return Resolve();
    }
    const bool unconnected = fault.cause == Cause::kRefused || fault.cause == Cause::kNoConnection;
    if (reused_ && !request_.repeatable) return Fail(fault);
    // Never on another pooled connection: whatever ended this one has probably ended those too.
    if (reused_ && (unconnected || fault.cause == Cause::kReset)) return Resolve();
    if (unconnected && HasNextAddress()) return DialNext();
    Fail(fault);
  }

  void Fail(const Fault& fault) { Finish(Failure(Explain(fault, route_))); }

  void Finish(Result<Response> result) {
    Stop();
    request_ = {};  // the Handle may be kept for long, and the token should not be
    std::exchange(done_, nullptr)(std::move(result));
  }

  Network& network_;
  Request request_;
  Route route_;
  Callback<Response> done_;
  bool reused_ = false;
  size_t next_address_ = 0;
  std::optional<ConnectionPool::Reservation> reservation_;
  std::unique_ptr<Connection> connection_;
  std::shared_ptr<Exchange> exchange_;
  Handle step_;
  Handle deadline_;
};

// A proxy is shown no client certificate, and has to prove its own name.
Result<std::unique_ptr<ProxyRelay>> MakeRelay(const ProxyRules& rules, const std::string& roots_pem) {
  if (!rules.uses_tls()) return nullptr;
  const Result<TlsSettings> tls = TlsSettings::Load({.roots_pem = std::string(Trim(roots_pem))});
  if (tls) return std::make_unique<ProxyRelay>(*tls);
  return Fail(Reason::kVaultUnreachable, Next::kRetry, "cannot check the proxy's certificate: {}",
              tls.error().message());
}

class PooledTransport final : public Transport {
 public:
  PooledTransport(Loop& loop, TlsSettings tls, bool offers_http2, const ProxyOptions& proxy,
                  const std::string& proxy_roots, Lookup lookup, ConnectionLimits limits)
      : proxies_(proxy),
        network_{loop,
                 std::move(tls),
                 MakeRelay(proxies_, proxy_roots),
                 Dialer::Create(),
                 offers_http2,
                 nullptr,
                 {},
                 Resolver(loop, std::move(lookup)),
                 ConnectionPool(loop, limits, [this](Task done) {
                   return AfterNetworkTurn(network_.loop, *network_.dialer, std::move(done));
                 })} {}

  Handle Send(Request request, Callback<Response> done) override {
    Result<Route> route = RouteFor(request);
    if (!route) return network_.loop.Finish(std::move(done), Failure(route.error()));
    std::string().swap(request.url);  // the route has it, and thousands of calls may be waiting
    auto call = std::make_shared<Call>(network_, std::move(request), std::move(*route), std::move(done));
    call->Start();
    return Handle([call] { call->Stop(); });
  }

 private:
  Result<Route> RouteFor(const Request& request) const {
    const Url url = KVSYNC_UNWRAP(CheckRequest(request));
    if (request.bypass_proxy) return Route{url};
    const std::optional<Proxy> proxy = KVSYNC_UNWRAP(Within(url.Authority(), proxies_.For(url)));
    if (proxy && proxy->tls && !network_.relay) return Failure(network_.relay.error());
    return Route{url, proxy};
  }

  ProxyRules proxies_;
  Network network_;
};

}  // namespace

Result<std::unique_ptr<Transport>> MakeTransport(Loop& loop, const TlsOptions& tls, const ProxyOptions& proxy,
                                                 ConnectionLimits limits, Lookup lookup) {
  TlsSettings settings = KVSYNC_UNWRAP(TlsSettings::Load(tls));
  const std::string proxy_roots =
      fmt::format("{}\n{}", WithoutBom(tls.roots_pem), WithoutBom(proxy.roots_pem));
  return std::make_unique<PooledTransport>(loop, std::move(settings), tls.offer_http2, proxy, proxy_roots,
                                           std::move(lookup), limits);
}

}  // namespace kvsync::http
