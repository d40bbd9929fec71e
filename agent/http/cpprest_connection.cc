// The only file that sees cpprestsdk. The library is left to speak HTTP and little else:
//  - It is given IP addresses, because it resolves all names on one thread.
//  - Each http_client holds one connection, so that a failure is known to belong to a request, and a retry
//    is known to get a new connection.
//  - It has one thread, and every call into it is made there, since it closes sockets without synchronising.

// Keeps out a macro named U.
#define _TURN_OFF_PLATFORM_STRING

#include <cpprest/http_client.h>
#include <cpprest/producerconsumerstream.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <pplx/threadpool.h>

#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <future>
#include <mutex>

#include "base/text.h"
#include "http/connection.h"

// The library calls this for every connection, and OpenSSL's version would parse the system's whole bundle
// each time. The dynamic linker prefers this one. Pointing SSL_CERT_FILE at an empty file would also work,
// but child processes would inherit that.
extern "C" int SSL_CTX_set_default_verify_paths(SSL_CTX*) { return 1; }

// Likewise: outside Windows the library's version does nothing, and leaks the proxy's password at each use.
void web::details::zero_memory_deleter::operator()(std::string* data) const {
  kvsync::Wipe(*std::unique_ptr<std::string>(data));
}

namespace kvsync::http {
namespace {

namespace asio = boost::asio;
using web::http::http_request;
using web::http::http_response;
using web::http::client::http_client;

// What may arrive beyond a body's limit before the library hands any of it over: headers and framing.
constexpr size_t kOverheadBytes = size_t{256} << 10;

asio::io_context& Pool() { return crossplat::threadpool::shared_instance().service(); }

// The library's error codes mix several categories, so its fixed phrases say more.
Fault Classify(const web::http::http_exception& error, bool has_head) {
  constexpr std::string_view kProxyRefusal = "Expected a 200 response from proxy, received: ";
  const std::string_view what = error.what();
  const int code = error.error_code().value();
  if (what.starts_with("Failed to connect")) {
    // It reports ECONNREFUSED as EHOSTUNREACH.
    if (code == EHOSTUNREACH) return {Cause::kRefused};
    return {Cause::kNoConnection, std::generic_category().message(code)};
  }
  if (what.starts_with("Error resolving"))
    return {Cause::kNoConnection, "this machine lacks that IP version"};
  if (what.starts_with(kProxyRefusal)) {
    return {Cause::kProxyRefused, fmt::format("status {}", what.substr(kProxyRefusal.size()))};
  }
  if (what.starts_with("Invalid")) return {Cause::kMalformed};
  if (what == "Error in SSL handshake" && ERR_GET_LIB(code) == ERR_LIB_SSL) {
    const char* reason = ERR_reason_error_string(code);
    return {Cause::kHandshake, reason == nullptr ? "" : reason};
  }
  return {has_head ? Cause::kTruncated : Cause::kReset};
}

bool KeepsAlive(const http_response& response) {
  std::string connection;
  response.headers().match("Connection", connection);
  return response._get_impl()->http_version() == web::http::http_versions::HTTP_1_1 &&
         Lower(connection).find("close") == std::string::npos;
}

// Passes a body on as it comes. The library's own buffer has no limit.
class BodySink final : public Concurrency::streams::details::basic_producer_consumer_buffer<uint8_t> {
 public:
  explicit BodySink(std::function<void(const char*, size_t)> write)
      : basic_producer_consumer_buffer(0), write_(std::move(write)) {}

 private:
  pplx::task<size_t> _putn(const uint8_t* data, size_t size) override {
    write_(reinterpret_cast<const char*>(data), size);
    return pplx::task_from_result(size);
  }

  std::function<void(const char*, size_t)> write_;
};

http_request ToLibraryRequest(const Request& request, const Url& url) {
  http_request message(request.method);
  message.set_request_uri(web::uri(url.target));
  web::http::http_headers& headers = message.headers();
  headers["User-Agent"] = "kvsync";
  for (const auto& [name, value] : request.headers) headers[name] = value;
  headers["Host"] = url.Authority();
  if (!request.content_type.empty()) headers["Content-Type"] = request.content_type;
  if (!request.bearer_token.empty()) {
    headers["Authorization"] = std::string("Bearer ").append(request.bearer_token.Reveal());
  }
  if (const std::string_view body = request.body.Reveal(); !body.empty()) {
    // As bytes: given a string, the library casts its buffer to an unrelated type.
    message.set_body(std::vector<uint8_t>(body.begin(), body.end()));
  }
  return message;
}

// The library's callbacks keep the connection alive until Close lets the client go.
class CpprestConnection final : public Connection, public std::enable_shared_from_this<CpprestConnection> {
 public:
  CpprestConnection(TlsSettings tls, Route route, std::string address, std::shared_ptr<void> lease)
      : lease_(std::move(lease)),
        route_(std::move(route)),
        address_(std::move(address)),
        tls_(std::move(tls), route_.url.server, [this](size_t size) { OnRecord(size); }) {}

  void Send(const Request& request, const Url& url, std::shared_ptr<Exchange> exchange) override {
    transfer_ = {.exchange = std::move(exchange), .first = !client_};
    try {
      if (!client_) client_.emplace(BaseUri(), Config());
      http_request message = ToLibraryRequest(request, url);
      Listen(message);
      transfer_.head = client_->request(message, transfer_.cancellation.get_token());
      transfer_.head
          ->then([self = shared_from_this()](const http_response& response) {
            self->TakeHead();
            return response.content_ready();
          })
          .then([self = shared_from_this()](const pplx::task<http_response>& whole) { self->Finish(whole); });
    } catch (const std::exception&) {
      transfer_.exchange->Fail({Cause::kInternal});
    }
  }

  void Close() override {
    transfer_.cancellation.cancel();
    CloseTunnel();
    client_.reset();
  }

 private:
  struct Transfer {
    std::shared_ptr<Exchange> exchange;
    bool first = false;
    pplx::cancellation_token_source cancellation;
    std::optional<pplx::task<http_response>> head;
    bool started = false;
    bool has_head = false;
    size_t unclaimed_bytes = 0;               // read from the network, and not yet handed over
    asio::ip::tcp::socket* tunnel = nullptr;  // the library's; valid until `head` is done
  };

  // The resolver takes an IPv6 address without brackets, and a proxy takes it with them.
  web::uri BaseUri() const {
    const HostPort& server = route_.url.server;
    return web::uri_builder()
        .set_scheme(route_.url.tls ? "https" : "http")
        .set_host(route_.proxy ? HostPort{server.host}.ToString() : address_)
        .set_port(server.port)
        .to_uri();
  }

  web::http::client::http_client_config Config() {
    web::http::client::http_client_config config;
    config.set_max_redirects(0);
    config.set_timeout(std::chrono::hours(24));  // of inactivity; the real deadline is the engine's
    config.set_tlsext_sni_enabled(false);
    config.set_validate_certificates(tls_.verifies());
    config.set_ssl_context_callback([self = shared_from_this()](asio::ssl::context& context) {
      if (!self->tls_.Configure(context.native_handle())) throw std::runtime_error("TLS set-up failed");
    });
    config.set_nativehandle_options([self = shared_from_this()](void* socket) { self->OnStart(socket); });
    if (const std::optional<Proxy>& proxy = route_.proxy) {
      web::web_proxy setting(
          web::uri_builder().set_scheme("http").set_host(address_).set_port(proxy->server.port).to_uri());
      if (!proxy->user.empty()) {
        setting.set_credentials({std::string(proxy->user.Reveal()), std::string(proxy->password.Reveal())});
      }
      config.set_proxy(setting);
    }
    return config;
  }

  void Listen(http_request& message) {
    // Weak, since the response that this object keeps owns the sink.
    const auto sink = std::make_shared<BodySink>([weak = weak_from_this()](const char* data, size_t size) {
      if (const auto self = weak.lock()) self->OnBody(data, size);
    });
    message.set_response_stream(Concurrency::streams::streambuf<uint8_t>(sink).create_ostream());
    message.set_progress_handler([exchange = transfer_.exchange](auto, auto) { exchange->MarkReached(); });
  }

  void OnStart(void* socket) {
    // The library is about to repeat the request by itself. Whether to is the caller's decision.
    if (std::exchange(transfer_.started, true)) throw web::http::http_exception("closed by the server");
    if (transfer_.first && route_.proxy && route_.url.tls) {
      transfer_.tunnel = static_cast<asio::ip::tcp::socket*>(socket);
    }
  }

  // The library buffers a head or a chunk whole, whatever its size, so they are measured beneath it.
  void OnRecord(size_t size) {
    transfer_.exchange->MarkReached();
    transfer_.unclaimed_bytes += size;
    if (transfer_.unclaimed_bytes <= kOverheadBytes) return;
    if (transfer_.unclaimed_bytes - kOverheadBytes <= transfer_.exchange->max_body_bytes()) return;
    transfer_.exchange->FailAsTooLarge();
    CloseSoon();
  }

  void TakeHead() {
    if (std::exchange(transfer_.has_head, true) || !transfer_.head) return;
    const http_response response = transfer_.head->get();
    StringMap headers;
    for (const auto& [name, value] : response.headers()) headers[Lower(name)] = value;
    if (!transfer_.exchange->SetHead(response.status_code(), std::move(headers))) CloseSoon();
  }

  void OnBody(const char* data, size_t size) {
    TakeHead();  // its task is done, but the continuation may still be queued
    transfer_.unclaimed_bytes = 0;
    if (!transfer_.exchange->Append(data, size)) CloseSoon();
  }

  // Reads the task's result in every case: the library ends the process over a failure that nobody saw.
  void Finish(const pplx::task<http_response>& whole) {
    Exchange& exchange = *transfer_.exchange;
    try {
      exchange.Succeed(KeepsAlive(whole.get()));
    } catch (const web::http::http_exception& error) {
      exchange.Fail(tls_.fault().value_or(Classify(error, transfer_.has_head)));
    } catch (const std::exception&) {
      exchange.Fail(tls_.fault().value_or(Fault{Cause::kInternal}));
    }
  }

  // For callbacks, which the library may make while it holds the socket's lock.
  void CloseSoon() {
    asio::post(Pool(), [self = shared_from_this()] { self->Close(); });
  }

  // The library ignores cancellation until a proxy has answered CONNECT. Closing is repeated, because the
  // socket may not have been opened yet.
  void CloseTunnel() {
    if (transfer_.tunnel == nullptr || !transfer_.head || transfer_.head->is_done()) return;
    boost::system::error_code ignored;
    std::ignore = transfer_.tunnel->close(ignored);
    auto timer = std::make_shared<asio::steady_timer>(Pool(), std::chrono::milliseconds(5));
    timer->async_wait([timer, self = shared_from_this()](boost::system::error_code) { self->CloseTunnel(); });
  }

  std::shared_ptr<void> lease_;  // first, so that it goes last
  Route route_;
  std::string address_;
  TlsSession tls_;
  std::optional<http_client> client_;
  Transfer transfer_;
};

class CpprestDialer final : public Dialer {
 public:
  // Otherwise the process might exit, and tear OpenSSL down, while the library's thread is still using it.
  ~CpprestDialer() override {
    const std::future<void> released = lease_->get_future();
    lease_.reset();
    released.wait_for(std::chrono::seconds(5));
  }

  std::shared_ptr<Connection> Dial(const TlsSettings& tls, const Route& route,
                                   const std::string& address) override {
    return std::make_shared<CpprestConnection>(tls, route, address, lease_);
  }

  void Post(Task task) override { asio::post(Pool(), std::move(task)); }

 private:
  // Every connection shares it. A promise that is destroyed wakes its future.
  std::shared_ptr<std::promise<void>> lease_ = std::make_shared<std::promise<void>>();
};

}  // namespace

void InitializeTransports() {
  static std::once_flag once;
  std::call_once(once, [] {
    // OpenSSL first, so that at exit it is cleaned up after the thread has ended.
    OPENSSL_init_ssl(OPENSSL_INIT_LOAD_SSL_STRINGS, nullptr);
    crossplat::threadpool::initialize_with_threads(1);
  });
}

std::unique_ptr<Dialer> Dialer::Create() {
  InitializeTransports();
  return std::make_unique<CpprestDialer>();
}

}  // namespace kvsync::http
