#include "restart/record.h"

#include "base/digest.h"
#include "base/encoding.h"
#include "base/log.h"
#include "kube/retry.h"

namespace kvsync::restart {
namespace {

constexpr size_t kKeyBytes = 32;

Handle GetOrCreateKeySecret(kube::Client& client, const kube::Name& name, const Callback<kube::Reply>& done) {
  return InSteps([&](Handle& step) {
    const kube::Request get{.path = kube::PathOf(kube::kSecret, name), .urgent = true};
    step = client.Call(get, [=, &client, &step](const Result<kube::Reply>& reply) {
      if (kube::StatusOf(reply) != 404) return done(reply);
      const Value data = Value::Object({{"key", Base64Encode(RandomBytes(kKeyBytes).Reveal())}});
      kube::Request create = kube::Request::CreateObject(
          kube::kSecret, name, Value::Object({{"immutable", true}, {"data", data}}));
      create.urgent = true;
      step = client.Call(std::move(create), done);
    });
  });
}

Result<SecretBytes> KeyIn(const Result<kube::Reply>& reply) {
  KVSYNC_TRY(reply);
  // A webhook that refuses the Secret may quote it, so the server's message stays out of the log.
  if (!reply->ok()) {
    return InvalidValue("{} {}; the agent must be able to get and create Secrets in that namespace",
                        reply->status, reply->body["reason"].text());
  }
  SecretBytes key(Base64Decode(reply->body["data"]["key"].text()).value_or(""));
  if (key.size() < kKeyBytes) return InvalidValue("the Secret holds no usable key; delete it, which is safe");
  return key;
}

}  // namespace

Handle LoadDigestKey(const Context& context, const std::function<void(const SecretBytes&)>& done) {
  const kube::Name name{context.options.own_namespace, "kvsync-restart-key"};
  return kube::WithRetries(context.loop, kFirstRetry, kLongestRetry, [=, &context](const Task& retry) {
    return GetOrCreateKeySecret(context.client, name, [=](const Result<kube::Reply>& reply) {
      const Result<SecretBytes> key = KeyIn(reply);
      if (key) return done(*key);
      Log(LogLevel::kWarning, "restarts wait for their key",
          {{"secret", name.ToString()}, {"cause", key.error().message()}});
      retry();
    });
  });
}

}  // namespace kvsync::restart
