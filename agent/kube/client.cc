#include "kube/client.h"

#include "base/encoding.h"
#include "base/text.h"
#include "http/fault.h"

namespace kvsync::kube {
namespace {

// The API server routes on the decoded path, where "a%2Fb" is two segments again. No object can have such a
// name, so it is escaped twice: it then arrives as one segment, which the server refuses.
std::string Segment(std::string_view name) {
  if (name == ".") return "/%252E";
  if (name == "..") return "/%252E%252E";
  const std::string encoded = PercentEncode(name);
  return "/" + (name.find('/') == std::string_view::npos ? encoded : PercentEncode(encoded));
}

Request Patch(std::string path, std::string_view manager, std::string content_type, Value body) {
  return {.method = "PATCH",
          .path = std::move(path),
          .query = {{"fieldManager", std::string(manager)}},
          .content_type = std::move(content_type),
          .body = std::move(body)};
}

}  // namespace

Name Name::Of(const Value& object) {
  const Value& metadata = object["metadata"];
  return {metadata["namespace"].text(), metadata["name"].text()};
}

std::string Name::ToString() const { return ns.empty() ? name : ns + "/" + name; }

std::string PathOf(const Type& type, const Name& name, std::string_view subresource) {
  std::string path = type.api_version == "v1" ? "/api/" : "/apis/";
  path += type.api_version;
  if (!name.ns.empty()) path += "/namespaces" + Segment(name.ns);
  path += Segment(type.plural);
  if (!name.name.empty()) path += Segment(name.name);
  if (!subresource.empty()) path += Segment(subresource);
  return path;
}

Request Request::Get(std::string path) { return {.path = std::move(path)}; }

Request Request::Create(std::string path, Value body) {
  return {
      .method = "POST", .path = std::move(path), .content_type = "application/json", .body = std::move(body)};
}

Request Request::CreateObject(const Type& type, const Name& name, const Value& content) {
  Value object = type.Object(Value::Object({{"name", name.name}}));
  for (const Value& member : content.children()) object.Add(member.name(), member);
  return Create(PathOf(type, {.ns = name.ns}), std::move(object));
}

Request Request::Apply(std::string path, std::string_view manager, Value body) {
  Request request = Patch(std::move(path), manager, "application/apply-patch+yaml", std::move(body));
  request.query.emplace("force", "true");
  return request;
}

Request Request::MergePatch(std::string path, std::string_view manager, Value body) {
  return Patch(std::move(path), manager, "application/merge-patch+json", std::move(body));
}

Request Request::JsonPatch(std::string path, std::string_view manager, Value operations) {
  return Patch(std::move(path), manager, "application/json-patch+json", std::move(operations));
}

Request Request::Delete(std::string path, std::string_view resource_version) {
  return {.method = "DELETE",
          .path = std::move(path),
          .content_type = "application/json",
          .body = Value::Object({{"preconditions", Value::Object({{"resourceVersion", resource_version}})}})};
}

std::string Reply::Describe() const {
  constexpr size_t kMaxMessageBytes = 600;
  std::string text = std::to_string(status);
  if (body["kind"].text() != "Status") return text;
  if (const std::string& reason = body["reason"].text(); !reason.empty()) text += " " + reason;
  if (const std::string& message = body["message"].text(); !message.empty()) {
    text += ": " + Abbreviate(message, kMaxMessageBytes);
  }
  return text;
}

std::string Describe(const Result<Reply>& reply) {
  return reply ? reply->Describe() : reply.error().message();
}

bool IsTooLarge(const Result<Reply>& reply) {
  return !reply && reply.error().facts().contains(http::kExceededFact);
}

std::optional<Value> ObjectOrNull(const Result<Reply>& reply) {
  if (IsOk(reply)) return reply->body;
  return StatusOf(reply) == 404 ? std::optional(Value()) : std::nullopt;
}

Result<Reply> Await(Engine& engine, const std::function<Handle(const Callback<Reply>&)>& start) {
  Result<Reply> reply;
  const Handle operation = start([&](Result<Reply> answer) {
    reply = std::move(answer);
    engine.Stop();
  });
  engine.Run();
  return reply;
}

}  // namespace kvsync::kube
