#include "http/http2_session.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <boost/asio/write.hpp>

#include "base/text.h"

namespace kvsync::http {
namespace {

// Below the shortest max_idle in use, so that a healthy session always qualifies.
constexpr Duration kPingAfter = std::chrono::seconds(2);
// For the answer to a ping, and for the handshake.
constexpr Duration kAnswerTime = std::chrono::seconds(13);
constexpr Duration kUnusedTime = std::chrono::seconds(30);
// A session this young is as good as a new one, whatever a request's max_idle.
constexpr Duration kFreshTime = std::chrono::milliseconds(250);
// What kube-apiserver allows.
constexpr size_t kAssumedStreamLimit = 100;
constexpr size_t kMaxHeadBytes = size_t{256} << 10;
constexpr size_t kBytesPerField = 32;  // as HTTP/2 counts them

// Both, since a server may refuse a handshake that offers nothing that it speaks.
constexpr std::string_view kProtocols = "\x02h2\x08http/1.1";

TimePoint SteadyNow() { return std::chrono::steady_clock::now(); }

bool ChoseHttp2(const SSL* ssl) {
  const unsigned char* name = nullptr;
  unsigned size = 0;
  SSL_get0_alpn_selected(ssl, &name, &size);
  return std::string_view(reinterpret_cast<const char*>(name), size) == "h2";
}

Fault HandshakeFault(const boost::system::error_code& error) {
  if (error.category() != boost::asio::error::get_ssl_category()) return {Cause::kReset};
  const char* reason = ERR_reason_error_string(error.value());
  return {Cause::kHandshake, reason == nullptr ? "" : reason};
}

}  // namespace

Http2Session::Http2Session(boost::asio::io_context& context, const TlsSettings& tls, const HostPort& server,
                           Redirect redirect)
    : Http2Link(context),
      redirect_(std::move(redirect)),
      tls_(tls, server, [this](size_t) { heard_ = SteadyNow(); }),
      timer_(context),
      heard_(SteadyNow()),
      used_(heard_),
      asked_(heard_) {
  tls_context_.set_verify_mode(tls_.verifies() ? boost::asio::ssl::verify_peer
                                               : boost::asio::ssl::verify_none);
  SSL_CTX* native = tls_context_.native_handle();
  const auto* protocols = reinterpret_cast<const unsigned char*>(kProtocols.data());
  if (tls_.Configure(native) && SSL_CTX_set_alpn_protos(native, protocols, kProtocols.size()) == 0)
    socket_.emplace(context, tls_context_);
}

void Http2Session::Connect(const std::string& address, uint16_t port) {
  if (!socket_) return FailAll(tls_.fault().value_or(Fault{Cause::kInternal}));
  boost::system::error_code invalid;
  const boost::asio::ip::tcp::endpoint server(boost::asio::ip::make_address(address, invalid), port);
  if (invalid) return FailAll(ConnectFault(invalid.value()));
  CheckAt(heard_ + kPingAfter);
  socket_->next_layer().async_connect(server, [this, self = shared_from_this()](const auto& error) {
    if (abandoned()) return;
    error ? FailAll(ConnectFault(error.value())) : ShakeHands();
  });
}

void Http2Session::ShakeHands() {
  boost::system::error_code ignored;
  std::ignore = socket_->next_layer().set_option(boost::asio::ip::tcp::no_delay(true), ignored);
  socket_->async_handshake(boost::asio::ssl::stream_base::client,
                           [this, self = shared_from_this()](const boost::system::error_code& error) {
                             if (abandoned()) return;
                             if (error) return FailAll(tls_.fault().value_or(HandshakeFault(error)));
                             if (!ChoseHttp2(socket_->native_handle())) return FailAll({Cause::kNoHttp2});
                             Begin(Role::kClient);
                           });
}

bool Http2Session::Takes(Duration max_idle) const {
  if (abandoned()) return false;
  const Duration silence = SteadyNow() - heard_;
  if (!open_) return waiting_.size() < kAssumedStreamLimit && silence <= std::max(max_idle, kFreshTime);
  return MayOpenStream() && streams_.size() < PeerStreamLimit() && silence <= max_idle;
}

void Http2Session::Add(const Transfer& transfer) {
  transfer->session = std::static_pointer_cast<Http2Session>(shared_from_this());
  transfer->stream = 0;
  open_ ? Submit(transfer) : waiting_.push_back(transfer);
}

void Http2Session::Cancel(const Transfer& transfer) {
  if (open_) return Drop(transfer->stream);
  waiting_.remove(transfer);
  if (waiting_.empty()) Abandon();
}

void Http2Session::OnSettings() {
  if (std::exchange(open_, true)) return;
  asked_.reset();
  for (const Transfer& transfer : std::exchange(waiting_, {})) {
    if (streams_.size() < PeerStreamLimit()) {
      Submit(transfer);
    } else if (streams_.empty()) {
      OnRefused(transfer);  // or a server that allows none would be dialled without end
    } else {
      redirect_(transfer, *this);
    }
  }
}

void Http2Session::Submit(const Transfer& transfer) {
  const Request& request = transfer->request;
  StringMap headers{{"user-agent", "kvsync"}};
  for (const auto& [name, value] : request.headers) headers[Lower(name)] = value;
  if (!request.content_type.empty()) headers["content-type"] = request.content_type;
  if (!request.body.empty()) headers["content-length"] = std::to_string(request.body.size());
  if (!request.bearer_token.empty())
    headers["authorization"].assign("Bearer ").append(request.bearer_token.Reveal());
  const std::string authority = transfer->url.Authority();
  Fields head{{":method", request.method},
              {":scheme", "https"},
              {":authority", authority},
              {":path", transfer->url.target}};
  head.insert(head.end(), headers.begin(), headers.end());
  const int32_t stream = SubmitRequest(head, request.body);
  for (auto& [name, value] : headers) Wipe(value);
  if (stream < 0) return OnRefused(transfer);
  transfer->stream = stream;
  transfer->exchange->MarkReached();
  streams_[stream] = transfer;
}

void Http2Session::OnRefused(const Transfer& transfer) {
  if (std::exchange(transfer->refused_before, true)) return transfer->exchange->Fail({Cause::kReset});
  redirect_(transfer, *this);
}

Http2Transfer* Http2Session::Find(int32_t stream) const {
  const auto found = streams_.find(stream);
  return found == streams_.end() ? nullptr : found->second.get();
}

Http2Session::Transfer Http2Session::Take(int32_t stream) {
  auto entry = streams_.extract(stream);
  if (!entry) return nullptr;
  used_ = SteadyNow();
  return std::move(entry.mapped());
}

void Http2Session::Drop(int32_t stream) {
  if (Take(stream)) Reset(stream);
}

void Http2Session::OnHeader(int32_t stream, std::string_view name, std::string_view value) {
  Http2Transfer* transfer = Find(stream);
  if (transfer == nullptr) return;
  transfer->header_bytes += name.size() + value.size() + kBytesPerField;
  if (transfer->header_bytes > kMaxHeadBytes) {
    transfer->exchange->FailAsTooLarge();
    return Drop(stream);
  }
  if (transfer->has_head) return;
  if (name == ":status") {
    transfer->head.status = static_cast<int>(Value(std::string(value)).AsInt().value_or(0));
  } else if (const auto [field, added] = transfer->head.headers.emplace(name, value); !added) {
    field->second.append(", ").append(value);
  }
}

void Http2Session::OnHeadersEnd(int32_t stream) {
  Http2Transfer* transfer = Find(stream);
  if (transfer == nullptr || std::exchange(transfer->has_head, true)) return;
  transfer->request = {};
  if (!transfer->exchange->SetHead(transfer->head.status, std::move(transfer->head.headers))) Drop(stream);
}

void Http2Session::OnData(int32_t stream, std::string_view data) {
  const Http2Transfer* transfer = Find(stream);
  if (transfer != nullptr && !transfer->exchange->Append(data.data(), data.size())) Drop(stream);
}

void Http2Session::OnPeerDone(int32_t stream) {
  if (const Transfer transfer = Take(stream)) transfer->exchange->Succeed(true);
  // A reply may come before the whole request has gone.
  if (IsSending(stream)) Reset(stream);
}

void Http2Session::OnStreamClosed(int32_t stream, uint32_t error) {
  const Transfer transfer = Take(stream);
  if (!transfer) return;
  if (transfer->has_head) return transfer->exchange->Fail({Cause::kTruncated});
  // The library gives this code also to the streams that a GOAWAY leaves out.
  if (error == NGHTTP2_REFUSED_STREAM) return OnRefused(transfer);
  transfer->exchange->Fail({error == NGHTTP2_PROTOCOL_ERROR ? Cause::kMalformed : Cause::kReset});
}

void Http2Session::OnEnded(Ending ending) {
  if (ending == Ending::kMalformed) return FailAll({Cause::kMalformed});
  if (ending == Ending::kOutOfMemory) return FailAll({Cause::kInternal});
  // Under TLS 1.3, a client certificate is refused only after the handshake.
  FailAll(tls_.fault().value_or(Fault{Cause::kReset}));
}

void Http2Session::FailAll(const Fault& fault) {
  Abandon();
  for (const Transfer& transfer : std::exchange(waiting_, {})) transfer->exchange->Fail(fault);
  for (const auto& [stream, transfer] : std::exchange(streams_, {})) {
    const bool truncated = transfer->has_head && fault.cause == Cause::kReset;
    transfer->exchange->Fail(truncated ? Fault{Cause::kTruncated} : fault);
  }
}

void Http2Session::CheckAt(TimePoint time) {
  timer_.expires_at(time);
  timer_.async_wait([this, self = shared_from_this()](const auto&) {
    if (!abandoned()) Check();
  });
}

// Silence counts from the ping, so that a process that was paused does not blame the server.
void Http2Session::Check() {
  const TimePoint now = SteadyNow();
  if (open_ && streams_.empty() && now - used_ >= kUnusedTime) return Abandon();
  if (open_ && asked_ && heard_ >= *asked_) asked_.reset();
  if (asked_ && now - *asked_ >= kAnswerTime) return FailAll({Cause::kTimedOut});
  if (!asked_ && now - heard_ >= kPingAfter) {
    asked_ = now;
    Ping();
  }
  CheckAt(asked_ ? std::min(now + kPingAfter, *asked_ + kAnswerTime) : heard_ + kPingAfter);
}

void Http2Session::ReadSome(boost::asio::mutable_buffer buffer, Transferred done) {
  socket_->async_read_some(buffer, std::move(done));
}

void Http2Session::WriteAll(boost::asio::const_buffer buffer, Transferred done) {
  boost::asio::async_write(*socket_, buffer, std::move(done));
}

void Http2Session::CloseSocket() {
  timer_.cancel();
  boost::system::error_code ignored;
  if (socket_) std::ignore = socket_->next_layer().close(ignored);
}

}  // namespace kvsync::http
