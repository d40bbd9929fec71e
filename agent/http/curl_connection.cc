// The transport on libcurl. As with cpprestsdk, the library is left to speak HTTP and little else:
//  - It is given IP addresses and an explicit proxy, so it looks nothing up and reads no proxy variable.
//  - Each handle has a connection cache of its own and may open one socket, so pooling and retries are ours.
//  - TlsSession judges certificates.

#include <openssl/ssl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "http/connection.h"
#include "http/curl_headers.h"
#include "http/curl_thread.h"

namespace kvsync::http {
namespace {

// For a reply's headers and trailers, and a proxy's. The library itself refuses one line of over 100 KiB.
constexpr size_t kMaxHeaderBytes = size_t{256} << 10;

// Whether the library is ready, and built on OpenSSL, whose contexts TlsSession sets up.
bool LibraryIsUsable() {
  static const bool kUsable = curl_global_sslset(CURLSSLBACKEND_OPENSSL, nullptr, nullptr) == CURLSSLSET_OK &&
                              curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
  return kUsable;
}

class CurlConnection final : public Connection {
 public:
  CurlConnection(CurlThread& thread, TlsSettings tls, Route route, std::string address)
      : thread_(thread),
        route_(std::move(route)),
        address_(std::move(address)),
        tls_(std::move(tls), route_.url.server, [this](size_t) { MarkReached(); }) {}

  void Close() override { thread_.Abandon(handle_.get()); }

  void Send(const Request& request, const Url& url, std::shared_ptr<Exchange> exchange) override {
    transfer_ = {.exchange = std::move(exchange),
                 .headers = HeaderList::ForServer(request, url),
                 .body = request.body};
    if (!LibraryIsUsable()) return Fail({Cause::kInternal, "libcurl must be built with OpenSSL"});
    if (!handle_) Open();
    SetRequest(request.method, url);
    if (!configured_) return Fail({Cause::kInternal, "libcurl refused an option"});
    thread_.Start(handle_.get(), [this](CURLcode outcome) { Finish(outcome); });
  }

 private:
  struct Transfer {
    std::shared_ptr<Exchange> exchange;
    HeaderList headers;
    SecretBytes body;  // the library reads it in place
    HeaderReader reply;
    size_t header_bytes = 0;
    bool connected = false;  // until then, headers are a proxy's answer to CONNECT
    bool has_head = false;
    std::optional<Fault> socket_fault;
  };

  template <typename T>
  void Set(CURLoption option, T value) {
    configured_ = configured_ && curl_easy_setopt(handle_.get(), option, value) == CURLE_OK;
  }

  template <typename Function>
  void SetCallback(CURLoption option, CURLoption argument, Function* function) {
    Set(option, function);
    Set(argument, this);
  }

  long Info(CURLINFO what) const {
    long value = 0;
    curl_easy_getinfo(handle_.get(), what, &value);
    return value;
  }

  void Open() {
    cache_.reset(curl_share_init());
    handle_.reset(curl_easy_init());
    configured_ = cache_ && handle_ &&
                  curl_share_setopt(cache_.get(), CURLSHOPT_SHARE, CURL_LOCK_DATA_CONNECT) == CURLSHE_OK;
    Set(CURLOPT_SHARE, cache_.get());
    Set(CURLOPT_NOSIGNAL, 1L);
    Set(CURLOPT_ERRORBUFFER, error_text_.data());
    Set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    SetRoute();
    SetTls();
    SetCallback(CURLOPT_OPENSOCKETFUNCTION, CURLOPT_OPENSOCKETDATA, OpenSocket);
    SetCallback(CURLOPT_CLOSESOCKETFUNCTION, CURLOPT_CLOSESOCKETDATA, CloseSocket);
    SetCallback(CURLOPT_PREREQFUNCTION, CURLOPT_PREREQDATA, OnConnected);
    SetCallback(CURLOPT_HEADERFUNCTION, CURLOPT_HEADERDATA, OnHeader);
    SetCallback(CURLOPT_WRITEFUNCTION, CURLOPT_WRITEDATA, OnBody);
  }

  void SetRoute() {
    const std::string first_hop = HostPort{address_, route_.FirstHop().port}.ToString();
    const std::string server = route_.proxy ? route_.url.server.ToString() : first_hop;
    Set(CURLOPT_URL, fmt::format("{}://{}/", route_.url.tls ? "https" : "http", server).c_str());
    // Empty ones displace the environment's.
    Set(CURLOPT_PROXY, route_.proxy ? ("http://" + first_hop).c_str() : "");
    Set(CURLOPT_NOPROXY, "");
    Set(CURLOPT_PROXYHEADER, proxy_headers_.get());
  }

  void SetTls() {
    SetCallback(CURLOPT_SSL_CTX_FUNCTION, CURLOPT_SSL_CTX_DATA, ConfigureTls);
    Set(CURLOPT_SSL_VERIFYPEER, tls_.verifies() ? 1L : 0L);
    // The session checks the name. The library knows only the address.
    Set(CURLOPT_SSL_VERIFYHOST, 0L);
    // The library would resume by address, and so skip that check for another name.
    Set(CURLOPT_SSL_SESSIONID_CACHE, 0L);
    // Any of these would add to the session's roots, or replace them.
    Set(CURLOPT_CAINFO, nullptr);
    Set(CURLOPT_CAPATH, nullptr);
    Set(CURLOPT_CA_CACHE_TIMEOUT, 0L);
  }

  void SetRequest(const std::string& method, const Url& url) {
    const std::string_view body = transfer_.body.Reveal();
    if (!body.empty() || method == "POST" || method == "PUT" || method == "PATCH") {
      Set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
      Set(CURLOPT_POSTFIELDS, body.empty() ? "" : body.data());
    } else {
      Set(CURLOPT_HTTPGET, 1L);
    }
    Set(CURLOPT_NOBODY, method == "HEAD" ? 1L : 0L);
    Set(CURLOPT_CUSTOMREQUEST, method.c_str());
    // Not as part of the URL, which the library would normalise.
    const std::string origin = route_.proxy && !url.tls ? "http://" + url.Authority() : "";
    Set(CURLOPT_REQUEST_TARGET, (origin + url.target).c_str());
    Set(CURLOPT_HTTPHEADER, transfer_.headers.get());
  }

  // Closing an idle connection reads from it too.
  void MarkReached() const {
    if (transfer_.exchange) transfer_.exchange->MarkReached();
  }

  static curl_socket_t OpenSocket(CurlConnection* self, curlsocktype, const curl_sockaddr* address) {
    // The library is about to repeat the request by itself. Whether to is the caller's decision.
    if (std::exchange(self->dialed_, true)) {
      self->transfer_.socket_fault = Fault{Cause::kReset};
      return CURL_SOCKET_BAD;
    }
    const int number = socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
    if (number < 0) self->transfer_.socket_fault = ConnectFault(errno);
    return number;
  }

  static int CloseSocket(CurlConnection* self, curl_socket_t number) {
    self->closed_ = true;
    return close(number);
  }

  static CURLcode ConfigureTls(CURL*, SSL_CTX* context, CurlConnection* self) {
    // The library would write the session's keys to the file that SSLKEYLOGFILE names.
    SSL_CTX_set_keylog_callback(context, nullptr);
    return self->tls_.Configure(context) ? CURLE_OK : CURLE_FAILED_INIT;
  }

  static int OnConnected(CurlConnection* self, char*, char*, int, int) {
    self->transfer_.connected = true;
    self->MarkReached();
    return CURL_PREREQFUNC_OK;
  }

  static size_t OnHeader(const char* line, size_t, size_t size, CurlConnection* self) {
    Transfer& transfer = self->transfer_;
    if ((transfer.header_bytes += size) > kMaxHeaderBytes) return CURL_WRITEFUNC_ERROR;
    if (!transfer.connected || transfer.has_head || !transfer.reply.Read({line, size})) return size;
    transfer.has_head = true;
    const int status = static_cast<int>(self->Info(CURLINFO_RESPONSE_CODE));
    return transfer.exchange->SetHead(status, transfer.reply.Take()) ? size : CURL_WRITEFUNC_ERROR;
  }

  static size_t OnBody(const char* data, size_t, size_t size, CurlConnection* self) {
    const Transfer& transfer = self->transfer_;
    return transfer.has_head && transfer.exchange->Append(data, size) ? size : CURL_WRITEFUNC_ERROR;
  }

  // The library's own text can quote the reply, so none of it is passed on but OpenSSL's fixed reasons.
  Fault Classify(CURLcode outcome) const {
    constexpr std::string_view kOpenSslReason = "SSL routines::";
    const std::string_view text = error_text_.data();
    if (transfer_.socket_fault) return *transfer_.socket_fault;
    if (const long status = Info(CURLINFO_HTTP_CONNECTCODE); status != 0 && status / 100 != 2) {
      return {Cause::kProxyRefused, fmt::format("status {}", status)};
    }
    // Out of memory is the library's word for a line that is too long.
    if (transfer_.header_bytes > kMaxHeaderBytes || outcome == CURLE_OUT_OF_MEMORY) {
      return {Cause::kTooLarge, "its headers are too long"};
    }
    switch (outcome) {
      case CURLE_FAILED_INIT:
        return {Cause::kInternal};
      case CURLE_COULDNT_CONNECT:
        return ConnectFault(static_cast<int>(Info(CURLINFO_OS_ERRNO)));
      case CURLE_OPERATION_TIMEDOUT:
        return {Cause::kTimedOut};
      case CURLE_PEER_FAILED_VERIFICATION:
        return {Cause::kHandshake};
      case CURLE_SSL_CONNECT_ERROR:
        if (const size_t at = text.find(kOpenSslReason); at != std::string_view::npos) {
          return {Cause::kHandshake, std::string(text.substr(at + kOpenSslReason.size()))};
        }
        return {Cause::kReset};
      case CURLE_UNSUPPORTED_PROTOCOL:
      case CURLE_WEIRD_SERVER_REPLY:
      case CURLE_BAD_CONTENT_ENCODING:
      case CURLE_BAD_FUNCTION_ARGUMENT:
      case CURLE_WRITE_ERROR:
        return {Cause::kMalformed};
      default:
        if (text.find("chunk") != std::string_view::npos) return {Cause::kMalformed};
        return {transfer_.has_head ? Cause::kTruncated : Cause::kReset};
    }
  }

  // Both of these let go of the token and the body, which an idle connection should not keep.
  void Fail(Fault fault) { std::exchange(transfer_, {}).exchange->Fail(std::move(fault)); }

  void Finish(CURLcode outcome) {
    // To the library, a reply that ends among its headers is complete.
    if (outcome != CURLE_OK || !transfer_.has_head) return Fail(tls_.fault().value_or(Classify(outcome)));
    std::exchange(transfer_, {}).exchange->Succeed(!closed_);
  }

  CurlThread& thread_;
  Route route_;
  std::string address_;
  HeaderList proxy_headers_ = HeaderList::ForProxy(route_);
  TlsSession tls_;
  Transfer transfer_;
  std::array<char, CURL_ERROR_SIZE> error_text_{};
  bool configured_ = false;
  bool dialed_ = false;
  bool closed_ = false;
  // Last, since closing the connection calls back.
  std::unique_ptr<CURLSH, decltype(&curl_share_cleanup)> cache_{nullptr, curl_share_cleanup};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle_{nullptr, curl_easy_cleanup};
};

class CurlDialer final : public Dialer {
 public:
  std::shared_ptr<Connection> Dial(const TlsSettings& tls, const Route& route,
                                   const std::string& address) override {
    return std::make_shared<CurlConnection>(thread_, tls, route, address);
  }

  void Post(Task task) override { thread_.Post(std::move(task)); }

 private:
  CurlThread thread_;
};

}  // namespace

void InitializeTransports() { LibraryIsUsable(); }

std::unique_ptr<Dialer> Dialer::Create() {
  InitializeTransports();
  return std::make_unique<CurlDialer>();
}

}  // namespace kvsync::http
