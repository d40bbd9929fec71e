#include "azure/vault_client.h"

#include <algorithm>

#include "api/schema.h"
#include "azure/reply.h"
#include "azure/vault_errors.h"
#include "base/encoding.h"
#include "base/json.h"
#include "base/text.h"

namespace kvsync::azure {
namespace {

constexpr std::string_view kApiVersion = "api-version=7.4";

// From https://HOST/COLLECTION/NAME[/VERSION]. Both are empty unless the id is well formed.
std::pair<std::string, std::string> NameAndVersion(const std::string& id) {
  if (!api::MatchesPattern(id, "^https://[^/]+/[a-z]+/[-0-9A-Za-z]{1,127}(/[0-9A-Za-z]{0,64})?$")) return {};
  const std::vector<std::string_view> parts = Split(id, '/');
  return {std::string(parts[4]), parts.size() > 5 ? Lower(parts[5]) : ""};
}

std::optional<UnixSeconds> TimeOf(const Value& value) {
  const auto time = value.AsInt();
  return time ? std::optional(ClampTime(*time)) : std::nullopt;
}

std::optional<std::string> ContentOf(api::ObjectType type, const Value& body) {
  if (type == api::ObjectType::kKey)
    return body["key"].IsObject() ? std::optional(ToJson(body["key"])) : std::nullopt;
  const Value& content = body[type == api::ObjectType::kSecret ? "value" : "cer"];
  if (!content.IsString()) return std::nullopt;
  return type == api::ObjectType::kSecret ? content.text() : Base64Decode(content.text());
}

bool IsEnabled(const Value& attributes) {
  return attributes["enabled"].IsNull() || attributes["enabled"].IsTrue();
}

Stamp StampOf(const Value& object) {
  const Value& attributes = object["attributes"];
  std::string text = IsEnabled(attributes) ? "+" : "-";
  for (const char* time : {"created", "updated", "nbf", "exp"}) text += attributes[time].text() + '\n';
  text += object["contentType"].text();
  for (const auto& [name, value] : object["tags"].AsMap()) text += fmt::format("\n{}\n{}", name, value);
  return std::hash<std::string>()(text);
}

// Lists of versions are kept, so they have only the tags that say who wrote.
StringMap VersionTags(const Value& tags) {
  StringMap kept;
  for (const char* name : {api::kGeneratedTag, api::kOwnerTag, api::kExternalTag}) {
    if (const Value* tag = tags.Find(name)) kept.emplace(name, tag->text());
  }
  return kept;
}

// Its name is empty if the item is garbled.
ListItem ReadItem(const Value& item, bool is_version) {
  auto [name, version] = NameAndVersion(item[item["id"].IsNull() ? "kid" : "id"].text());
  const Value& attributes = item["attributes"];
  const bool enabled = IsEnabled(attributes);
  if (is_version) {
    return {.name = std::move(version),
            .enabled = enabled,
            .tags = VersionTags(item["tags"]),
            .created = TimeOf(attributes["created"]).value_or(0),
            .not_before = TimeOf(attributes["nbf"]).value_or(0),
            .expires = TimeOf(attributes["exp"]).value_or(0)};
  }
  return {.name = Lower(name),
          .enabled = enabled,
          .tags = item["tags"].AsMap(),
          .created = TimeOf(attributes["created"]).value_or(0),
          .stamp = StampOf(item),
          .spelling = name,
          .updated = TimeOf(attributes["updated"]).value_or(0)};
}

// The token follows a link only within the vault's own origin.
std::optional<std::string> NextPage(const api::Source& source, const std::string& link) {
  const size_t path = link.find('/', std::string_view("https://").size());
  const std::string origin = Lower(link.substr(0, path));
  if (path == std::string::npos || (origin != source.origin && origin != source.origin + ":443"))
    return std::nullopt;
  return source.origin + link.substr(path);
}

Result<Page> ReadItems(const api::Source& source, const Value& body, bool are_versions) {
  if (!body["value"].IsArray()) return Failure(Garbled(source));
  Page page;
  for (const Value& item : body["value"].children()) {
    if (page.items.emplace_back(ReadItem(item, are_versions)).name.empty()) return Failure(Garbled(source));
  }
  if (const std::string& link = body["nextLink"].text(); !link.empty()) {
    std::optional<std::string> next = NextPage(source, link);
    if (!next) return Failure(Garbled(source));
    page.next = std::move(*next);
  }
  return page;
}

}  // namespace

Result<Read> VaultClient::ReadObject(const api::Source& source, const ObjectId& id,
                                     const Result<http::Response>& reply) {
  KVSYNC_TRY(reply);
  const http::Response& response = *reply;
  const Value body = BodyOf(response);
  auto [name, version] =
      NameAndVersion((id.type == api::ObjectType::kKey ? body["key"]["kid"] : body["id"]).text());
  std::optional<std::string> content = ContentOf(id.type, body);
  const Value& attributes = body["attributes"];
  if (Lower(name) != Lower(id.name)) return Failure(Garbled(source));
  if (id.type == api::ObjectType::kCertificate && body["cer"].text().empty())
    return Failure(NotIssuedYet(source, id));
  if (!IsEnabled(attributes)) return Failure(Disabled(source, id, "its attribute enabled is false"));
  if (!content || version.empty() || (!id.version.empty() && version != id.version))
    return Failure(Garbled(source));
  const std::optional<UnixSeconds> answered = DateOf(response);
  return Read{std::make_shared<api::VaultObject>(api::VaultObject{
                  .type = id.type,
                  .name = std::move(name),
                  .version = std::move(version),
                  .content_type = body["contentType"].text(),
                  .value = SecretBytes(std::move(*content)),
                  .created = TimeOf(attributes["created"]).value_or(0),
                  .updated = TimeOf(attributes["updated"]).value_or(0),
                  .not_before = TimeOf(attributes["nbf"]),
                  .expires = TimeOf(attributes["exp"]),
                  .backs_certificate = id.type == api::ObjectType::kSecret && !body["kid"].text().empty(),
                  .tags = body["tags"].AsMap(),
                  .read_at = answered.value_or(0)}),
              StampOf(body), answered, body["policy"]["secret_props"]["contentType"].text()};
}

std::string VaultClient::UrlOf(const api::Source& source, const ObjectId& id, std::string_view action) {
  return fmt::format("{}/{}s/{}{}{}{}?{}", source.origin, api::TypeName(id.type), PercentEncode(id.name),
                     id.version.empty() ? "" : "/", PercentEncode(id.version), action, kApiVersion);
}

Handle VaultClient::Send(const api::Source& source, const SecretBytes& token, const std::string& url,
                         const ObjectId& id, OnReply done) {
  const auto answered = [this, &source, id = id.name.empty() ? std::nullopt : std::optional(id),
                         sent = loop_.Now(), done = std::move(done)](const Result<http::Response>& response) {
    metrics_.ObserveVaultRequest(source.host, id && !id->all_versions ? "get" : "list",
                                 response ? response->status : 0, loop_.Now() - sent);
    if (response && response->status != 200) return done(Failure(VaultError(source, id, *response)));
    done(response);
  };
  return transport_.Send({.url = url,
                          .headers = {{"Accept", "application/json"}},
                          .bearer_token = token,
                          .timeout = request_timeout_,
                          .is_misdirected = IsNetworkRefusal},
                         answered);
}

Handle VaultClient::Get(const api::Source& source, const SecretBytes& token, const ObjectId& id,
                        Callback<Read> done) {
  return Send(source, token, UrlOf(source, id), id,
              [&source, id, done = std::move(done)](const Result<http::Response>& reply) {
                done(ReadObject(source, id, reply));
              });
}

Handle VaultClient::ListPage(const api::Source& source, const SecretBytes& token, const ObjectId& id,
                             const std::string& link, Callback<Page> done) {
  const bool versions = !id.name.empty();
  const std::string first =
      fmt::format("{}/{}s{}?{}", source.origin, api::TypeName(id.type),
                  versions ? "/" + PercentEncode(id.name) + "/versions" : "", kApiVersion);
  return Send(source, token, link.empty() ? first : link, id,
              [&source, versions, done = std::move(done)](const Result<http::Response>& reply) {
                done(reply ? ReadItems(source, BodyOf(*reply), versions) : Failure(reply.error()));
              });
}

}  // namespace kvsync::azure
