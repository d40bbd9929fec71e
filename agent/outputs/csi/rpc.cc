#include "outputs/csi/rpc.h"

#include <grpc/support/log.h>
#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_posix.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <thread>

#include "base/log.h"

namespace kvsync::outputs::csi {
namespace {

using WallClock = std::chrono::system_clock;

// A Secret of 1 MiB, and the pod's attributes.
constexpr int kMaxMessageBytes = 4 << 20;
constexpr std::chrono::milliseconds kShutdownGrace{500};

RpcReply Stopping() {
  return {grpc::UNAVAILABLE, "the kvsync node agent is stopping; the kubelet will try again"};
}

struct Call {
  enum class Event : uint8_t { kArrived, kRead, kSent, kEnded };

  // What the completion queue hands back.
  struct Tag {
    Call* call;
    Event event;
  };

  uint64_t id = 0;
  grpc::GenericServerContext context;
  grpc::GenericServerAsyncReaderWriter stream{&context};
  grpc::ByteBuffer message;
  Tag arrived{this, Event::kArrived};
  Tag read{this, Event::kRead};
  Tag sent{this, Event::kSent};
  Tag ended{this, Event::kEnded};
  int queued = 0;     // tags that gRPC still holds
  bool open = false;  // whether it can be answered
};

RpcRequest TakeRequest(Call& call) {
  std::vector<grpc::Slice> slices;
  std::string bytes;
  bytes.reserve(call.message.Length());
  if (call.message.Dump(&slices).ok()) {
    for (const grpc::Slice& slice : slices)
      bytes.append(reinterpret_cast<const char*>(slice.begin()), slice.size());
  }
  call.message.Clear();
  const auto now = WallClock::now();
  const auto deadline = std::clamp(call.context.deadline(), now, now + std::chrono::hours(1));
  return {call.context.method(), SecretBytes(std::move(bytes)), deadline - now};
}

// gRPC 1.51's callback services are not used: their threads sleep for 100 ms after each idle second, and a
// call that arrives then waits. A completion queue of our own answers at once, and needs just one thread.
class Server final : public RpcServer {
 public:
  Server(Loop& loop, Handler handler) : loop_(loop), handler_(std::move(handler)) {}

  ~Server() override {
    if (!server_) return;
    work_.clear();
    {
      const std::scoped_lock lock(mutex_);
      stopping_ = true;
      for (auto& [id, call] : calls_) Send(call, Stopping());
    }
    server_->Shutdown(WallClock::now() + kShutdownGrace);
    {
      const std::scoped_lock lock(mutex_);
      stopped_ = true;
      queue_->Shutdown();
    }
    thread_.join();
    server_.reset();
  }

  bool Start() {
    grpc::ServerBuilder builder;
    builder.RegisterAsyncGenericService(&service_);
    builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
    queue_ = builder.AddCompletionQueue();
    server_ = builder.BuildAndStart();
    if (!server_) return false;
    Expect();
    thread_ = std::thread([this] { Drain(); });
    return true;
  }

  void Adopt(Fd connection) override { grpc::AddInsecureChannelFromFd(server_.get(), connection.Release()); }

 private:
  void Expect() {
    Call& call = calls_[++last_id_];
    call.id = last_id_;
    call.queued = 1;
    call.context.AsyncNotifyWhenDone(&call.ended);
    service_.RequestCall(&call.context, &call.stream, queue_.get(), queue_.get(), &call.arrived);
  }

  void Drain() {
    void* next = nullptr;
    bool ok = false;
    while (queue_->Next(&next, &ok)) {
      const auto [call, event] = *static_cast<Call::Tag*>(next);
      const std::scoped_lock lock(mutex_);
      if (event == Call::Event::kArrived && ok) OnArrived(*call);
      if (event == Call::Event::kRead) OnRead(*call, ok);
      if (event == Call::Event::kEnded) OnEnded(*call);
      if (--call->queued == 0) calls_.erase(calls_.find(call->id));
    }
  }

  void OnArrived(Call& call) {
    ++call.queued;  // only a call that has arrived gets its `ended`
    call.open = !stopped_;
    if (stopping_) return Send(call, Stopping());
    Expect();
    ++call.queued;
    call.stream.Read(&call.message, &call.read);
  }

  void OnRead(Call& call, bool ok) {
    if (!ok) Send(call, {grpc::INVALID_ARGUMENT, "the call has no message"});
    if (!call.open) return;
    loop_.PostFor(alive_, [this, id = call.id, request = TakeRequest(call)] {
      work_[id] = handler_(request, [this, id](const RpcReply& reply) { Answer(id, reply); });
    });
  }

  void OnEnded(Call& call) {
    call.open = false;
    loop_.PostFor(alive_, [this, id = call.id] { work_.erase(id); });
  }

  void Answer(uint64_t id, const RpcReply& reply) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = calls_.find(id); found != calls_.end()) Send(found->second, reply);
  }

  static void Send(Call& call, const RpcReply& reply) {
    if (!std::exchange(call.open, false)) return;
    ++call.queued;
    if (reply.code == grpc::OK) {
      const grpc::Slice body(reply.body);
      call.stream.WriteAndFinish(grpc::ByteBuffer(&body, 1), {}, grpc::Status::OK, &call.sent);
    } else {
      call.stream.Finish({reply.code, reply.body}, &call.sent);
    }
  }

  Loop& loop_;
  const Handler handler_;
  const std::shared_ptr<bool> alive_ = std::make_shared<bool>();
  std::map<uint64_t, Handle> work_;  // the engine's alone

  grpc::AsyncGenericService service_;
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::unique_ptr<grpc::Server> server_;
  std::thread thread_;

  std::mutex mutex_;  // guards all below
  std::map<uint64_t, Call> calls_;
  uint64_t last_id_ = 0;
  bool stopping_ = false;  // new calls are turned away
  bool stopped_ = false;   // the queue takes nothing more
};

}  // namespace

Result<std::unique_ptr<RpcServer>> RpcServer::Start(Loop& loop, Handler handler) {
  // Only errors: with tracing on, gRPC's other lines hold the requests.
  gpr_set_log_function([](gpr_log_func_args* line) {
    if (line->severity == GPR_LOG_SEVERITY_ERROR)
      Log(LogLevel::kWarning, "gRPC failed", {{"error", line->message}});
  });
  auto server = std::make_unique<Server>(loop, std::move(handler));
  if (!server->Start()) return Fail(Reason::kTargetRejected, Next::kRetry, "cannot start the gRPC server");
  return server;
}

}  // namespace kvsync::outputs::csi
