#include "outputs/csi/rpc.h"

#include <boost/asio/post.hpp>
#include <map>

#include "http/io_thread.h"
#include "outputs/csi/rpc_link.h"

namespace kvsync::outputs::csi {
namespace {

constexpr std::chrono::milliseconds kShutdownGrace{500};

// Carries calls from the sockets' thread to the engine, and answers back.
class Server final : public RpcServer {
 public:
  Server(Loop& loop, Handler handler) : loop_(loop), handler_(std::move(handler)) {}

  ~Server() override {
    work_.clear();
    boost::asio::post(thread_.context(), [this] {
      for (const auto& weak : links_) {
        if (const auto link = weak.lock())
          link->Stop(
              {RpcCode::kUnavailable, "the kvsync node agent is stopping; the kubelet will try again"});
      }
    });
  }

  void Adopt(Fd connection) override {
    boost::asio::post(thread_.context(), [this, connection = std::move(connection)]() mutable {
      const auto link = std::make_shared<RpcLink>(thread_.context(), std::bind_front(&Server::Pass, this));
      std::erase_if(links_, [](const auto& weak) { return weak.expired(); });
      links_.push_back(link);
      link->Serve(std::move(connection));
    });
  }

 private:
  struct Work {
    Handle deadline;
    Handle handling;
  };

  // On the sockets' thread.
  Handle Pass(RpcLink::Call call) {
    const uint64_t id = ++last_id_;
    loop_.PostFor(alive_, [this, id, call = std::move(call)] { Dispatch(id, call); });
    return Handle([this, id] { loop_.PostFor(alive_, [this, id] { work_.erase(id); }); });
  }

  void Dispatch(uint64_t id, const RpcLink::Call& call) {
    const Respond respond = [this, weak = call.link, stream = call.stream](const RpcReply& reply) {
      boost::asio::post(thread_.context(), [weak, stream, reply] {
        if (const auto link = weak.lock()) link->Answer(stream, reply);
      });
    };
    Work& work = work_[id];
    if (call.timeout) {
      work.deadline = loop_.After(*call.timeout, [respond] {
        respond({RpcCode::kDeadlineExceeded, "the call's deadline has passed"});
      });
    }
    work.handling = handler_(call.request, respond);
  }

  Loop& loop_;
  const Handler handler_;
  const std::shared_ptr<bool> alive_ = std::make_shared<bool>();
  std::map<uint64_t, Work> work_;  // the engine's alone

  // These two belong to the sockets' thread.
  std::vector<std::weak_ptr<RpcLink>> links_;
  uint64_t last_id_ = 0;
  http::IoThread thread_{kShutdownGrace};  // last, since it uses all of the above
};

}  // namespace

std::unique_ptr<RpcServer> RpcServer::Start(Loop& loop, Handler handler) {
  return std::make_unique<Server>(loop, std::move(handler));
}

}  // namespace kvsync::outputs::csi
