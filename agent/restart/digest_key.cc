#include "restart/digest_key.h"

#include "base/backoff.h"
#include "base/digest.h"
#include "base/encoding.h"
#include "base/log.h"

namespace kvsync::restart {
namespace {

constexpr size_t kKeyBytes = 32;

struct KeyLoader {
  void Read() { Send(kube::Request::Get(kube::PathOf(kube::kSecret, name))); }

  void Create() {
    Send(kube::Request::Create(
        kube::PathOf(kube::kSecret, {.ns = name.ns}),
        Value::Object({{"apiVersion", kube::kSecret.api_version},
                       {"kind", kube::kSecret.kind},
                       {"metadata", Value::Object({{"name", name.name}})},
                       {"immutable", true},
                       {"data", Value::Object({{"key", Base64Encode(RandomBytes(kKeyBytes).Reveal())}})}})));
  }

  void Send(kube::Request request) {
    const bool reading = request.method == "GET";
    request.urgent = true;
    step = client.Call(std::move(request), [this, reading](const Result<kube::Reply>& reply) {
      if (!reply) return Retry(reply.error().message());
      if (reading && reply->status == 404) return Create();
      // A webhook that refuses the Secret may quote it, so the server's message stays out of the log.
      if (!reply->ok()) {
        return Retry(fmt::format("{} {}; the agent must be able to get and create Secrets in that namespace",
                                 reply->status, reply->body["reason"].text()));
      }
      const SecretBytes key(Base64Decode(reply->body["data"]["key"].text()).value_or(""));
      if (key.size() < kKeyBytes) return Retry("the Secret holds no usable key; delete it, which is safe");
      std::exchange(done, nullptr)(key);
    });
  }

  void Retry(const std::string& cause) {
    Log(LogLevel::kWarning, "restarts wait for their key", {{"secret", name.ToString()}, {"cause", cause}});
    step = loop.After(Backoff(++failures, std::chrono::milliseconds(500), std::chrono::seconds(30)),
                      [this] { Read(); });
  }

  Loop& loop;
  kube::Client& client;
  kube::Name name;
  std::function<void(SecretBytes)> done;
  int failures = 0;
  Handle step;
};

}  // namespace

Handle LoadDigestKey(Loop& loop, kube::Client& client, std::string ns,
                     std::function<void(SecretBytes)> done) {
  const auto loader = std::make_shared<KeyLoader>(
      KeyLoader{loop, client, {std::move(ns), std::string(kKeySecretName)}, std::move(done)});
  loader->Read();
  return Handle([loader] { loader->step.Cancel(); });
}

}  // namespace kvsync::restart
