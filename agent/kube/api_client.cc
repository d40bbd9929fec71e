#include "kube/api_client.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/json.h"
#include "kube/client.h"

namespace kvsync::kube {
namespace {

constexpr int kMaxRetries = 4;
constexpr Duration kMaxRetryAfter = std::chrono::seconds(30);
// A connection may have died as soon as it fell idle. With the deadline of a call, or of a watch, these keep
// the time until that is noticed under 45 seconds.
constexpr Duration kMaxIdleForCall = std::chrono::seconds(14);
constexpr Duration kMaxIdleForStream = std::chrono::seconds(3);

Failure NoReply(std::string_view cause) {
  return Fail(Reason::kTargetRejected, Next::kRetry, "Kubernetes API: {}", cause);
}

Failure NoReply(const Error& cause) {
  Error error = NoReply(cause.message()).value();
  for (const auto& [name, value] : cause.facts()) error = error.With(name, value);
  return Failure(std::move(error));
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
          .max_body_bytes = request.max_reply_bytes,
          .on_open = std::move(request.on_open)};
}

}  // namespace

// One request, from its wait for the window to its last retry. Its callbacks may cancel it, so it holds on
// to itself while they run.
class ApiClient::Operation : public std::enable_shared_from_this<Operation> {
 public:
  Operation(ApiClient& client, http::Request request, LineSink on_line, Callback<Reply> done)
      : client_(client), request_(std::move(request)), on_line_(std::move(on_line)), done_(std::move(done)) {}

  Handle StartAtOnce() {
    Attempt();
    return Handle([self = shared_from_this()] { self->Stop(); });
  }

  Handle StartInWindow(bool urgent) {
    guarded_ = request_.method != "GET";
    place_ = client_.window_.Enter([this] { Attempt(); }, urgent ? 1 : 0);
    return Handle([self = shared_from_this()] { self->Stop(); });
  }

 private:
  void Attempt() {
    step_ = client_.sign_in_.Get([this](const Result<RequestAuth>& auth) {
      if (!auth) return Finish(NoReply("cannot sign in: " + auth.error().message()));
      Send(*auth);
    });
  }

  void Send(const RequestAuth& auth) {
    if (guarded_ && !client_.may_write_()) {
      return Finish(NoReply("this controller no longer holds the Lease"));
    }
    transport_ = auth.transport;
    http::Request request = request_;
    request.bearer_token = auth.token;
    request.max_idle = on_line_ ? kMaxIdleForStream : kMaxIdleForCall;
    if (const auto& at = client_.reconnected_)
      request.max_idle = std::min(request.max_idle, client_.loop_.Now() - *at);
    if (on_line_) {
      request.on_data = [this](std::string_view data) { OnData(data); };
      on_reconnect_ =
          client_.on_reconnect_.Add([this] { Finish(NoReply("another connection to it has gone silent")); });
    }
    step_ =
        transport_->Send(std::move(request), [this, id = auth.id](const Result<http::Response>& response) {
          if (!response) return Finish(NoReply(response.error()));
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

  void OnResponse(const http::Response& response, uint64_t auth_id) {
    const int status = response.status;
    if (status == 401) {
      client_.sign_in_.Reject(auth_id);
      if (!std::exchange(renewed_, true)) return Attempt();
    }
    // The wait keeps its place in the window, so that an overloaded server gets less from us.
    if (const Duration wait = response.RetryAfter();
        (status == 429 || status >= 500) && wait > Duration::zero() && ++retries_ <= kMaxRetries) {
      step_ = client_.loop_.After(std::min(wait, kMaxRetryAfter), [this] { Attempt(); });
      return;
    }
    Reply reply{.status = status, .bytes = response.body.size()};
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

  ApiClient& client_;
  http::Request request_;
  const LineSink on_line_;
  Callback<Reply> done_;

  bool guarded_ = false;
  std::string line_;
  int retries_ = 0;
  bool renewed_ = false;
  bool stopped_ = false;
  std::shared_ptr<http::Transport> transport_;
  Handle place_;
  Handle step_;
  Handle on_reconnect_;
};

ApiClient::ApiClient(Loop& loop, const ClusterConfig& config, std::unique_ptr<http::Transport> transport,
                     TransportFactory make_transport, size_t max_in_flight)
    : loop_(loop),
      server_(config.server),
      sign_in_(loop, config, std::move(transport), std::move(make_transport)),
      window_(loop, max_in_flight) {}

Handle ApiClient::Call(Request request, Callback<Reply> done) {
  const bool urgent = request.urgent;
  const bool for_election = request.for_election;
  const auto call =
      std::make_shared<Operation>(*this, ToHttp(server_, std::move(request)), nullptr, std::move(done));
  return for_election ? call->StartAtOnce() : call->StartInWindow(urgent);
}

Handle ApiClient::Stream(Request request, Duration timeout, LineSink on_line, Callback<Reply> done) {
  http::Request stream = ToHttp(server_, std::move(request));
  stream.timeout = timeout;
  return std::make_shared<Operation>(*this, std::move(stream), std::move(on_line), std::move(done))
      ->StartAtOnce();
}

void ApiClient::Reconnect() {
  reconnected_ = loop_.Now();
  on_reconnect_.Notify();
}

}  // namespace kvsync::kube
