#include "http/http2_dialer.h"

#include <boost/asio/post.hpp>

#include "http/http2_session.h"
#include "http/io_thread.h"

namespace kvsync::http {
namespace {

// The sessions to one address under one name. After the constructor, only the dialer's thread touches it.
class SessionGroup : public std::enable_shared_from_this<SessionGroup> {
 public:
  SessionGroup(boost::asio::io_context& context, TlsSettings tls, HostPort server, std::string address)
      : context_(context), tls_(std::move(tls)), server_(std::move(server)), address_(std::move(address)) {}

  // On the oldest session that takes it, so that a surplus falls out of use.
  void Place(const Http2Session::Transfer& transfer, const Http2Session* except = nullptr) {
    std::erase_if(sessions_, [](const auto& session) { return session.expired(); });
    for (const auto& weak : sessions_) {
      const std::shared_ptr<Http2Session> session = weak.lock();
      if (session.get() != except && session->Takes(transfer->request.max_idle))
        return session->Add(transfer);
    }
    try {
      const auto session = std::make_shared<Http2Session>(
          context_, tls_, server_, [self = shared_from_this()](const auto& refused, const auto& from) {
            self->Place(refused, &from);
          });
      sessions_.push_back(session);
      session->Add(transfer);
      session->Connect(address_, server_.port);
    } catch (const boost::system::system_error&) {
      transfer->exchange->Fail({Cause::kInternal});
    }
  }

 private:
  boost::asio::io_context& context_;
  const TlsSettings tls_;
  const HostPort server_;
  const std::string address_;
  std::vector<std::weak_ptr<Http2Session>> sessions_;
};

class StreamConnection final : public Connection {
 public:
  explicit StreamConnection(std::shared_ptr<SessionGroup> group) : group_(std::move(group)) {}

  void Send(const Request& request, const Url& url, std::shared_ptr<Exchange> exchange) override {
    const auto transfer = std::make_shared<Http2Transfer>(Http2Transfer{request, url, std::move(exchange)});
    transfer_ = transfer;
    group_->Place(transfer);
  }

  void Close() override {
    const Http2Session::Transfer transfer = transfer_.lock();
    if (const auto session = transfer ? transfer->session.lock() : nullptr) session->Cancel(transfer);
  }

 private:
  const std::shared_ptr<SessionGroup> group_;
  std::weak_ptr<Http2Transfer> transfer_;  // its session owns it
};

class Http2Dialer final : public Dialer {
 public:
  // A dialer serves one transport, so `tls` is always the same.
  std::shared_ptr<Connection> Dial(const TlsSettings& tls, const Route& route,
                                   const std::string& address) override {
    std::erase_if(groups_, [](const auto& entry) { return entry.second.expired(); });
    std::weak_ptr<SessionGroup>& known = groups_[{route.url.server.ToString(), address}];
    std::shared_ptr<SessionGroup> group = known.lock();
    if (!group)
      known = group = std::make_shared<SessionGroup>(thread_.context(), tls, route.url.server, address);
    return std::make_shared<StreamConnection>(std::move(group));
  }

  void Post(Task task) override { boost::asio::post(thread_.context(), std::move(task)); }

 private:
  std::map<std::pair<std::string, std::string>, std::weak_ptr<SessionGroup>> groups_;  // the engine's alone
  IoThread thread_;
};

}  // namespace

std::unique_ptr<Dialer> MakeHttp2Dialer() { return std::make_unique<Http2Dialer>(); }

}  // namespace kvsync::http
