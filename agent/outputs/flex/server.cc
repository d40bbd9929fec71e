#include "outputs/flex/server.h"

#include <poll.h>
#include <sys/socket.h>

#include <map>
#include <system_error>
#include <thread>

#include "outputs/files/listener.h"
#include "outputs/flex/request.h"
#include "outputs/flex/wire.h"

namespace kvsync::outputs {
namespace {

constexpr std::chrono::seconds kRequestTime{5};
// The kubelet makes one call at a time for each volume.
constexpr size_t kMaxCalls = 512;

// One run of the host program. Its thread reads the request, and then waits for either side to hang up.
struct Call {
  ~Call() { HangUp(); }

  void HangUp() const { shutdown(socket.get(), SHUT_RDWR); }

  // The reply is far smaller than a socket's buffer, so this does not wait.
  void Answer(const Result<>& result) const {
    flex::SendField(socket, flex::EncodeReply(result), flex::Deadline::clock::now());
    HangUp();
  }

  Fd socket;
  Handle publish;
  std::jthread reader;
};

class FlexServer {
 public:
  FlexServer(Loop& loop, Publisher& publisher, const MountBackend& backend)
      : loop_(loop), publisher_(publisher), backend_(backend) {}

  Result<> Listen(const std::string& path) {
    const auto accept = [this](Fd connection) {
      loop_.PostFor(alive_, [this, socket = std::make_shared<Fd>(std::move(connection))] {
        Admit(std::move(*socket));
      });
    };
    listener_ = KVSYNC_UNWRAP(Listener::Start(path, accept));
    return {};
  }

 private:
  // A connection that is closed unanswered makes the host program try again.
  void Admit(Fd socket) {
    if (calls_.size() >= kMaxCalls) return;
    const uint64_t id = ++last_id_;
    Call& call = calls_[id];
    call.socket = std::move(socket);
    try {
      call.reader = std::jthread([this, id, &call] { Read(id, call.socket); });
    } catch (const std::system_error&) {
      calls_.erase(id);
    }
  }

  // On the call's thread.
  void Read(uint64_t id, const Fd& socket) {
    std::optional<std::string> fields =
        flex::ReceiveFields(socket, 3, flex::Deadline::clock::now() + kRequestTime);
    Result<VolumeRequest> request =
        InvalidSpec("the request did not arrive whole within {} seconds and {} KiB", kRequestTime.count(),
                    flex::kMaxMessageBytes >> 10);
    if (fields) request = flex::DecodeRequest(SecretBytes(std::move(*fields)));
    loop_.PostFor(alive_, [this, id, request = std::move(request)] { Publish(calls_.at(id), request); });
    flex::Await(socket, POLLRDHUP, flex::Deadline::clock::now() + 2 * flex::kMaxPatience);
    loop_.PostFor(alive_, [this, id] { calls_.erase(id); });
  }

  void Publish(Call& call, const Result<VolumeRequest>& request) {
    if (!request) return call.Answer(Failure(request.error()));
    call.publish =
        publisher_.Publish(backend_, *request, [&call](const Result<>& result) { call.Answer(result); });
  }

  Loop& loop_;
  Publisher& publisher_;
  const MountBackend& backend_;
  const std::shared_ptr<bool> alive_ = std::make_shared<bool>();
  uint64_t last_id_ = 0;
  std::map<uint64_t, Call> calls_;
  std::unique_ptr<Listener> listener_;  // last, so that no call comes while the others end
};

}  // namespace

Result<Handle> ServeFlex(Loop& loop, Publisher& publisher, const MountBackend& backend,
                         const std::string& plugin_dir) {
  auto server = std::make_unique<FlexServer>(loop, publisher, backend);
  KVSYNC_TRY(server->Listen(fmt::format("{}/{}/{}", plugin_dir, flex::kDriverDirectory, flex::kSocketName)));
  return Holding(std::move(server));
}

}  // namespace kvsync::outputs
