// The half of VaultClient that changes a vault.

#include "azure/vault_client.h"
#include "azure/vault_errors.h"
#include "base/json.h"

namespace kvsync::azure {
namespace {

Value BodyFor(const api::NewVersion& version) {
  Value body = Value::Object({{"tags", Value::FromMap(version.tags)}});
  if (version.type == api::ObjectType::kKey)
    return body.Add("key", ParseJson(version.value.Reveal()).value_or(Value()));
  body.Add("value", version.value.Reveal());
  if (version.type == api::ObjectType::kCertificate) {
    const Value stored = Value::Object({{"contentType", version.content_type}});
    return body.Add("policy", Value::Object({{"secret_props", stored}}));
  }
  if (!version.content_type.empty()) body.Add("contentType", version.content_type);
  if (version.expires) body.Add("attributes", Value::Object({{"exp", *version.expires}}));
  return body;
}

}  // namespace

Handle VaultClient::Change(const api::Source& source, const SecretBytes& token, const ObjectId& id,
                           const char* method, const Value& body, OnReply done) {
  const std::string_view verb = method;
  const char* operation = verb == "DELETE" ? "delete" : verb == "PATCH" ? "update" : "set";
  const auto answered = [this, &source, id, operation, sent = loop_.Now(),
                         done = std::move(done)](const Result<http::Response>& response) {
    metrics_.ObserveVaultRequest(source.host, operation, response ? response->status : 0, loop_.Now() - sent);
    if (response && response->status != 200) return done(Failure(WriteError(source, id, *response)));
    done(response);
  };
  return transport_.Send({.method = method,
                          .url = UrlOf(source, id, verb == "POST" ? "/import" : ""),
                          .headers = {{"Accept", "application/json"}},
                          .bearer_token = token,
                          .content_type = body.IsNull() ? "" : "application/json",
                          .body = body.IsNull() ? SecretBytes() : SecretBytes(ToPlainJson(body)),
                          .timeout = request_timeout_,
                          .repeatable = false,
                          .is_misdirected = IsNetworkRefusal},
                         answered);
}

Handle VaultClient::Add(const api::Source& source, const SecretBytes& token, const api::NewVersion& version,
                        Callback<Read> done) {
  const ObjectId id{version.type, version.name};
  return Change(source, token, id, id.type == api::ObjectType::kCertificate ? "POST" : "PUT",
                BodyFor(version), [&source, id, done = std::move(done)](const Result<http::Response>& reply) {
                  done(ReadObject(source, id, reply));
                });
}

Handle VaultClient::SetTags(const api::Source& source, const SecretBytes& token, const ObjectId& id,
                            const StringMap& tags, Callback<> done) {
  return Change(
      source, token, id, "PATCH", Value::Object({{"tags", Value::FromMap(tags)}}),
      [done = std::move(done)](const Result<http::Response>& reply) { done(reply.map([](const auto&) {})); });
}

Handle VaultClient::Delete(const api::Source& source, const SecretBytes& token, const ObjectId& id,
                           Callback<> done) {
  return Change(
      source, token, id, "DELETE", {},
      [done = std::move(done)](const Result<http::Response>& reply) { done(reply.map([](const auto&) {})); });
}

}  // namespace kvsync::azure
