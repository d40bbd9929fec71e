#include "kube/api_client.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/json.h"
#include "base/window.h"
#include "kube/parse.h"

namespace kvsync::kube {
namespace {

constexpr int kMaxRetries = 4;
constexpr Duration kMaxRetryAfter = std::chrono::seconds(30);
// A connection may have died as soon as it fell idle. With the deadline of a call, or of a watch, these keep
// the time until that is noticed under 45 seconds.
constexpr Duration kMaxIdleForCall = std::chrono::seconds(14);
constexpr Duration kMaxIdleForStream = std::chrono::seconds(3);

using LineSink = std::function<void(std::string_view)>;
using Guard = std::function<bool()>;

// What a client's requests know of its last Reconnect.
struct Reconnects {
  std::optional<TimePoint> last;
  Listeners<> streams;
};

Failure NoReply(std::string_view cause) {
  return Fail(Reason::kTargetRejected, Next::kRetry, "Kubernetes API: {}", cause);
}

http::Request ToHttp(const std::string& server, Request request) {
  std::string url = server + request.path;
  char separator = '?';
  for (const auto& [name, value] : request.query) {
    url += std::exchange(separator, '&') + PercentEncode(name) + '=' + PercentEncode(value);
  }
  return {.method = std::move(request.method),
          .url = std::move(url),
          // The server names the manager of created objects after the user agent.
          .headers = {{"Accept", std::move(request.accept)}, {"User-Agent", "kvsync"}},
          .content_type = std::move(request.content_type),
          .body = request.body.IsNull() ? SecretBytes() : SecretBytes(ToJson(request.body)),
          .max_body_bytes = kMaxReplyBytes,
          .on_open = std::move(request.on_open)};
}

// One request, from its wait for the window to its last retry. Its callbacks may cancel it, so it holds on
// to itself while they run.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  Exchange(Loop& loop, SignIn& sign_in, Reconnects& reconnects, http::Request request, LineSink on_line,
           Callback<Reply> done)
      : loop_(loop),
        sign_in_(sign_in),
        reconnects_(reconnects),
        request_(std::move(request)),
        on_line_(std::move(on_line)),
        done_(std::move(done)) {}

  // Without a window, it starts at once.
  Handle Start(Window* window = nullptr, bool urgent = false, const Guard* may_write = nullptr) {
    may_write_ = may_write;
    if (window == nullptr) {
      Attempt();
    } else {
      place_ = window->Enter([this] { Attempt(); }, urgent ? 1 : 0);
    }
    return Handle([self = shared_from_this()] { self->Stop(); });
  }

 private:
  void Attempt() {
    step_ = sign_in_.Get([this](const Result<Session>& session) {
      if (!session) return Finish(NoReply("cannot sign in: " + session.error().message()));
      Send(*session);
    });
  }

  void Send(const Session& session) {
    if (may_write_ != nullptr && request_.method != "GET" && !(*may_write_)()) {
      return Finish(NoReply("this controller no longer holds the Lease"));
    }
    transport_ = session.transport;
    http::Request request = request_;
    request.bearer_token = session.token;
    request.max_idle = on_line_ ? kMaxIdleForStream : kMaxIdleForCall;
    if (reconnects_.last) request.max_idle = std::min(request.max_idle, loop_.Now() - *reconnects_.last);
    if (on_line_) {
      request.on_data = [this](std::string_view data) { OnData(data); };
      on_reconnect_ =
          reconnects_.streams.Add([this] { Finish(NoReply("another connection to it has gone silent")); });
    }
    step_ =
        transport_->Send(std::move(request), [this, id = session.id](const Result<http::Response>& response) {
          if (!response) return Finish(NoReply(response.error().message()));
          OnResponse(*response, id);
        });
  }

  void OnData(std::string_view data) {
    const auto self = shared_from_this();
    while (!stopped_ && !data.empty()) {
      const size_t end = data.find('\n');
      line_.append(data.substr(0, end));
      if (line_.size() > kMaxReplyBytes) {
        return Finish(NoReply(fmt::format("a line is longer than {} MiB", kMaxReplyBytes >> 20)));
      }
      if (end == std::string_view::npos) return;
      data.remove_prefix(end + 1);
      // Even a Secret's metadata can hold its values, in kubectl's annotation.
      const SecretBytes line(std::exchange(line_, {}));
      if (!line.empty()) on_line_(line.Reveal());
    }
  }

  void OnResponse(const http::Response& response, uint64_t session_id) {
    const int status = response.status;
    if (status == 401) {
      sign_in_.Reject(session_id);
      if (!std::exchange(renewed_, true)) return Attempt();
    }
    // The wait keeps its place in the window, so that an overloaded server gets less from us.
    if (const Duration wait = response.RetryAfter();
        (status == 429 || status >= 500) && wait > Duration::zero() && ++retries_ <= kMaxRetries) {
      step_ = loop_.After(std::min(wait, kMaxRetryAfter), [this] { Attempt(); });
      return;
    }
    Reply reply{.status = status};
    if (on_line_ && status == 200) return Finish(std::move(reply));
    Result<Value> body = ParseReply(response.body.Reveal());
    // A proxy's page must not pass for an empty object or list.
    if (reply.ok() && !(body && body->IsObject())) return Finish(NoReply("the reply is not a JSON object"));
    if (body) reply.body = std::move(*body);
    Finish(std::move(reply));
  }

  void Finish(Result<Reply> result) {
    const auto self = shared_from_this();
    const Callback<Reply> done = std::exchange(done_, nullptr);
    Stop();
    done(std::move(result));
  }

  // Callers keep finished Handles, which should not keep bodies or transports.
  void Stop() {
    stopped_ = true;
    step_.Cancel();
    place_.Cancel();
    on_reconnect_.Cancel();
    transport_.reset();
    request_ = {};
    Wipe(line_);
  }

  Loop& loop_;
  SignIn& sign_in_;
  Reconnects& reconnects_;
  http::Request request_;
  const LineSink on_line_;
  Callback<Reply> done_;

  const Guard* may_write_ = nullptr;
  std::string line_;
  int retries_ = 0;
  bool renewed_ = false;
  bool stopped_ = false;
  std::shared_ptr<http::Transport> transport_;
  Handle place_;
  Handle step_;
  Handle on_reconnect_;
};

class DirectClient final : public Client {
 public:
  DirectClient(Loop& loop, ClusterConfig config, std::unique_ptr<http::Transport> transport,
               TransportFactory make_transport)
      : loop_(loop),
        server_(config.server),
        sign_in_(loop, std::move(config), std::move(transport), std::move(make_transport)) {}

  std::shared_ptr<Exchange> Prepare(Request request, Callback<Reply> done) {
    return std::make_shared<Exchange>(loop_, sign_in_, reconnects_, ToHttp(server_, std::move(request)),
                                      nullptr, std::move(done));
  }

  Handle Call(Request request, Callback<Reply> done) override {
    return Prepare(std::move(request), std::move(done))->Start();
  }

  Handle Stream(Request request, Duration timeout, LineSink on_line, Callback<Reply> done) override {
    http::Request stream = ToHttp(server_, std::move(request));
    stream.timeout = timeout;
    return std::make_shared<Exchange>(loop_, sign_in_, reconnects_, std::move(stream), std::move(on_line),
                                      std::move(done))
        ->Start();
  }

  void Reconnect() {
    reconnects_.last = loop_.Now();
    reconnects_.streams.Notify();
  }

 private:
  Loop& loop_;
  const std::string server_;
  SignIn sign_in_;
  Reconnects reconnects_;
};

class WindowedClient final : public ApiClient {
 public:
  WindowedClient(Loop& loop, ClusterConfig config, std::unique_ptr<http::Transport> transport,
                 TransportFactory make_transport, size_t max_in_flight)
      : direct_(loop, std::move(config), std::move(transport), std::move(make_transport)),
        window_(loop, max_in_flight) {}

  Handle Call(Request request, Callback<Reply> done) override {
    const bool urgent = request.urgent;
    return direct_.Prepare(std::move(request), std::move(done))->Start(&window_, urgent, &may_write_);
  }

  Handle Stream(Request request, Duration timeout, LineSink on_line, Callback<Reply> done) override {
    return direct_.Stream(std::move(request), timeout, std::move(on_line), std::move(done));
  }

  void GuardWrites(Guard may_write) override { may_write_ = std::move(may_write); }
  void Reconnect() override { direct_.Reconnect(); }
  Client& direct() override { return direct_; }

 private:
  DirectClient direct_;
  Window window_;
  Guard may_write_ = [] { return true; };
};

}  // namespace

Result<std::unique_ptr<ApiClient>> MakeClient(Loop& loop, ClusterConfig config,
                                              TransportFactory make_transport, size_t max_in_flight) {
  Result<std::unique_ptr<http::Transport>> transport = make_transport(config.tls);
  if (!transport) return Failure(transport.error().Within("the settings for " + config.server));
  return std::make_unique<WindowedClient>(loop, std::move(config), std::move(*transport),
                                          std::move(make_transport), max_in_flight);
}

}  // namespace kvsync::kube
