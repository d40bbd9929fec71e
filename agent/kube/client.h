#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/loop.h"
#include "base/result.h"
#include "base/value.h"

namespace kvsync::kube {

struct Type {
  // The start of an object of this type.
  Value Object(const Value& metadata) const {
    return Value::Object({{"apiVersion", api_version}, {"kind", kind}, {"metadata", metadata}});
  }

  std::string_view api_version;  // "v1" or "apps/v1"
  std::string_view kind;
  std::string_view plural;
};

inline constexpr Type kSecret{"v1", "Secret", "secrets"};
inline constexpr Type kConfigMap{"v1", "ConfigMap", "configmaps"};
inline constexpr Type kServiceAccount{"v1", "ServiceAccount", "serviceaccounts"};
inline constexpr Type kNamespace{"v1", "Namespace", "namespaces"};
inline constexpr Type kNode{"v1", "Node", "nodes"};
inline constexpr Type kPod{"v1", "Pod", "pods"};
inline constexpr Type kEvent{"v1", "Event", "events"};
inline constexpr Type kLease{"coordination.k8s.io/v1", "Lease", "leases"};

// Accept headers that ask for metadata alone: of one object or a watch, and of a list.
inline constexpr std::string_view kAcceptMetadata =
    "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";
inline constexpr std::string_view kAcceptMetadataList =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";

// The most that a reply, or one line of a stream, may hold.
inline constexpr size_t kMaxReplyBytes = size_t{32} << 20;

struct Name {
  static Name Of(const Value& object);
  // "namespace/name", or the name alone.
  std::string ToString() const;
  auto operator<=>(const Name&) const = default;

  std::string ns;  // empty for cluster-scoped objects
  std::string name;
};

inline const std::string& VersionOf(const Value& object) {
  return object["metadata"]["resourceVersion"].text();
}
inline bool IsBeingDeleted(const Value& object) { return !object["metadata"]["deletionTimestamp"].IsNull(); }
inline UnixSeconds CreationTime(const Value& object) {
  return ParseTimestamp(object["metadata"]["creationTimestamp"].text()).value_or(0);
}

// The object's path; with an empty name the collection's, and with no namespace either, the cluster's.
std::string PathOf(const Type& type, const Name& name = {}, std::string_view subresource = {});

struct Request {
  static Request Get(std::string path);
  static Request Create(std::string path, Value body);
  // Creates an object that has the members of `content` beside its type and name.
  static Request CreateObject(const Type& type, const Name& name, const Value& content = {});
  // Server-side apply, taking over fields that other managers own.
  static Request Apply(std::string path, std::string_view manager, Value body);
  static Request MergePatch(std::string path, std::string_view manager, Value body);
  static Request JsonPatch(std::string path, std::string_view manager, Value operations);
  // Deletes the object only if it still has this resourceVersion.
  static Request Delete(std::string path, std::string_view resource_version);

  std::string method = "GET";
  std::string path;
  StringMap query;  // not encoded
  std::string accept = "application/json";
  std::string content_type;
  Value body;
  size_t max_reply_bytes = kMaxReplyBytes;
  // An urgent request goes ahead of those that wait for the window.
  bool urgent = false;
  // The leader election's requests pass both the window and ApiClient::GuardWrites.
  bool for_election = false;
  // For Stream: runs when a 200 reply begins, and must not drop the Handle. May be unset.
  Task on_open;
};

struct Reply {
  bool ok() const { return status / 100 == 2; }
  // "403 Forbidden: <the server's message>". Admission webhooks can quote a refused object in their message.
  std::string Describe() const;

  int status = 0;
  Value body;
  size_t bytes = 0;  // of the body as it came
};

// The reply's status, or 0 if none came.
inline int StatusOf(const Result<Reply>& reply) { return reply ? reply->status : 0; }
inline bool IsOk(const Result<Reply>& reply) { return reply && reply->ok(); }
// Whether the API server has rejected the request itself, and is not merely busy or broken.
inline bool IsRefusal(const Result<Reply>& reply) {
  return StatusOf(reply) / 100 == 4 && reply->status != 429;
}
// Whether there is no reply because it was longer than Request::max_reply_bytes.
bool IsTooLarge(const Result<Reply>& reply);
// Reply::Describe, or why no reply came.
std::string Describe(const Result<Reply>& reply);
// The object that a GET returned, or null after a 404. Nothing after any other failure.
std::optional<Value> ObjectOrNull(const Result<Reply>& reply);

// For commands: starts an operation with the callback that it is given, and runs the engine until the reply.
Result<Reply> Await(Engine& engine, const std::function<Handle(const Callback<Reply>&)>& start);

// Requests to the API server, signed in, and sharing one bounded window. A 401 renews the credential and is
// tried once more; 429 and 5xx with Retry-After are retried a few times.
class Client {
 public:
  using LineSink = std::function<void(std::string_view)>;

  virtual ~Client() = default;

  // Any status is a Reply. Having none is TargetRejected with kRetry.
  virtual Handle Call(Request request, Callback<Reply> done) = 0;

  // A long GET outside the window, whose 200 reply is handed over line by line. `on_line` may drop the
  // Handle.
  virtual Handle Stream(Request request, Duration timeout, LineSink on_line, Callback<Reply> done) = 0;

  // A watch holds this Handle while it cannot get through to the API server.
  Handle MarkOutOfTouch() {
    ++*out_of_touch_;
    return Handle([count = out_of_touch_] { --*count; });
  }
  bool in_touch() const { return *out_of_touch_ == 0; }

 private:
  std::shared_ptr<size_t> out_of_touch_ = std::make_shared<size_t>();
};

// Parses the JSON that the API server sends. Whoever writes an object can nest its managedFields to any
// depth, and that must not make a whole list unreadable, so what lies past the parser's limit becomes null.
Result<Value> ParseReply(std::string_view text);

}  // namespace kvsync::kube
