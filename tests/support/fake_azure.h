#pragma once

#include <map>
#include <string>

#include "azure/vault_client.h"
#include "base/json.h"
#include "base/text.h"
#include "identity/credentials.h"
#include "identity/resolve.h"
#include "identity/session.h"
#include "tests/support/fake_transport.h"
#include "tests/support/manual_loop.h"

namespace kvsync::test {

// Entra ID and any number of vaults with the same content, on the manual clock.
struct FakeAzure {
  struct Secret {
    Value Attributes() const { return Value::Object({{"created", created}, {"updated", created}}); }

    std::string version = "v1";
    UnixSeconds created = 100;
    StringMap tags;
  };
  // Gives an answer in place of the normal one, or nothing to let that through.
  using Fault = std::function<std::optional<FakeTransport::Answer>(const http::Request&)>;

  FakeAzure() {
    transport.latency = std::chrono::milliseconds(20);
    transport.handler = [this](const http::Request& request) -> FakeTransport::Answer {
      if (const auto answer = fault ? fault(request) : std::nullopt) return *answer;
      if (request.method != "POST") return AnswerVault(request.url);
      return Respond(200,
                     fmt::format(R"({{"access_token":"token{}","expires_in":"3600"}})", ++tokens_issued));
    };
  }

  static std::shared_ptr<const api::Source> Source(const std::string& vault = "a",
                                                   const std::string& secret = "s") {
    const api::Identity identity{.credential = &identity::ClientSecret(),
                                 .cloud = std::make_shared<api::Cloud>(api::Cloud{
                                     "Test", "test", "https://login.test", "https://test", {"api://t"}}),
                                 .tenant_id = "tenant",
                                 .client_id = "client",
                                 .secret = SecretBytes(secret),
                                 .description = "client c"};
    return std::make_shared<api::Source>(
        api::Source{vault + ".test", "https://" + vault + ".test", identity, identity::ProofOf(identity)});
  }

  static http::Response VaultError(int status, const char* code, const char* inner = "",
                                   StringMap headers = {}) {
    const Value error = Value::Object({{"code", code}, {"innererror", Value::Object({{"code", inner}})}});
    return Respond(status, ToJson(Value::Object({{"error", error}})), std::move(headers));
  }

  // Answers so to every request whose URL has `part`. No answer means a hang.
  void Inject(const std::string& part, const FakeTransport::Answer& answer) {
    fault = [part, answer](const http::Request& request) {
      return request.url.find(part) == std::string::npos
                 ? std::nullopt
                 : std::optional<FakeTransport::Answer>(std::in_place, answer);
    };
  }

  size_t Count(std::string_view part) const {
    return std::count_if(
        transport.requests.begin(), transport.requests.end(),
        [part](const http::Request& request) { return request.url.find(part) != std::string::npos; });
  }

  // Advances the clock by `step` at a time, until another request that Count takes in has been sent.
  void AwaitRequest(std::string_view part, Duration step) {
    for (const size_t before = Count(part); Count(part) == before;) loop.Advance(step);
  }

  // A secret's value is its name and version.
  http::Response AnswerVault(const std::string& url) const {
    const std::vector<std::string_view> path = Split(Split(url, '?')[0], '/');
    if (path.size() == 4) {
      Value items = Value::Array();
      for (const auto& [name, secret] : listed.value_or(secrets)) {
        items.Push(Value::Object({{"id", "https://a.test/secrets/" + name},
                                  {"attributes", secret.Attributes()},
                                  {"tags", Value::FromMap(secret.tags)}}));
      }
      return Respond(200, ToJson(Value::Object({{"value", items}})));
    }
    const auto found = secrets.find(std::string(path[4]));
    if (found == secrets.end()) return VaultError(404, "SecretNotFound");
    const auto& [name, secret] = *found;
    const std::string version(path.size() > 5 ? path[5] : secret.version);
    return Respond(200,
                   ToJson(Value::Object({{"id", fmt::format("https://a.test/secrets/{}/{}", name, version)},
                                         {"value", fmt::format("{}@{}", name, version)},
                                         {"attributes", secret.Attributes()},
                                         {"tags", Value::FromMap(secret.tags)}})));
  }

  std::map<std::string, Secret> secrets;
  std::optional<std::map<std::string, Secret>> listed;  // a list that lags
  Fault fault;
  int tokens_issued = 0;

  ManualLoop loop;
  FakeTransport transport{loop};
  metrics::Metrics metrics;
  azure::Context context{loop, transport, {.metadata_host = "http://metadata.test"}};
  identity::Sessions sessions{context, metrics};
  azure::VaultClient client{loop, transport, metrics, context.request_timeout};
};

}  // namespace kvsync::test
