#pragma once

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <list>

#include "http/connection.h"
#include "http/http2_link.h"

namespace kvsync::http {

class Http2Session;

// A request on its way over HTTP/2.
struct Http2Transfer {
  Request request;  // kept until the reply begins, in case the server refuses the stream
  Url url;
  std::shared_ptr<Exchange> exchange;
  bool refused_before = false;

  std::weak_ptr<Http2Session> session;
  int32_t stream = 0;  // 0 until it is sent
  Response head;
  size_t header_bytes = 0;
  bool has_head = false;
};

// A client's connection to one address, which many requests share. It ends by itself when it falls silent or
// has long had no request.
class Http2Session final : public Http2Link {
 public:
  using Transfer = std::shared_ptr<Http2Transfer>;
  // Finds another session for a request that the server has not acted on.
  using Redirect = std::function<void(const Transfer&, const Http2Session& from)>;

  // Throws if OpenSSL has no memory.
  Http2Session(boost::asio::io_context& context, const TlsSettings& tls, const HostPort& server,
               Redirect redirect);

  // Call it once, after the first Add.
  void Connect(const std::string& address, uint16_t port);

  // Whether it has room for a request, and has been heard from within `max_idle`.
  bool Takes(Duration max_idle) const;
  void Add(const Transfer& transfer);
  // Does nothing if the transfer is over.
  void Cancel(const Transfer& transfer);

 private:
  void ReadSome(boost::asio::mutable_buffer buffer, Transferred done) override;
  void WriteAll(boost::asio::const_buffer buffer, Transferred done) override;
  void CloseSocket() override;
  void OnSettings() override;
  void OnHeader(int32_t stream, std::string_view name, std::string_view value) override;
  void OnHeadersEnd(int32_t stream) override;
  void OnData(int32_t stream, std::string_view data) override;
  void OnPeerDone(int32_t stream) override;
  void OnStreamClosed(int32_t stream, uint32_t error) override;
  void OnEnded(Ending ending) override;

  void ShakeHands();
  void Submit(const Transfer& transfer);
  void OnRefused(const Transfer& transfer);
  // These give null if the stream is no longer wanted.
  Http2Transfer* Find(int32_t stream) const;
  Transfer Take(int32_t stream);
  void Drop(int32_t stream);
  void CheckAt(TimePoint time);
  void Check();
  void FailAll(const Fault& fault);

  const Redirect redirect_;
  TlsSession tls_;
  boost::asio::ssl::context tls_context_{boost::asio::ssl::context::tls_client};
  std::optional<boost::asio::ssl::stream<boost::asio::ip::tcp::socket>> socket_;
  boost::asio::steady_timer timer_;
  bool open_ = false;            // the server has sent its settings
  std::list<Transfer> waiting_;  // for that
  std::map<int32_t, Transfer> streams_;
  TimePoint heard_;  // or else when it was made
  TimePoint used_;
  std::optional<TimePoint> asked_;  // since when a sign of life is awaited
};

}  // namespace kvsync::http
