#pragma once

#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"
#include "kube/kinds.h"
#include "outputs/secret/services.h"
#include "tests/support/fake_kube.h"
#include "tests/support/results.h"

namespace kvsync::test {

// An API server in memory, with lists, watches and version checks, and the controller's services on top of
// it. An apply replaces the whole object, so what depends on field ownership is tested against a real one.
class FakeCluster {
 public:
  FakeCluster(Loop& loop, metrics::Metrics& metrics)
      : kube(loop),
        events(loop, kube),
        secrets(loop, kube, kube::kSecret),
        window(loop, 4),
        services{loop, kube, events, metrics, secrets, window} {
    kube.handler = [this](const kube::Request& request) { return Answer(request); };
  }

  // Creates or edits an object as a user would. `body` and `metadata` are lists of YAML members. The status
  // stays.
  void Put(const kube::Type& type, const kube::Name& name, const std::string& body,
           const std::string& metadata = "") {
    const Value& old = Get(type, name);
    const Value typed = Yaml(fmt::format("{{apiVersion: {}, kind: {}, metadata: {{name: {}, {}}}, {}}}",
                                         type.api_version, type.kind, name.name, metadata, body));
    const int64_t generation = old["metadata"]["generation"].AsInt().value_or(0) +
                               (old.IsNull() || ToJson(old["spec"]) != ToJson(typed["spec"]) ? 1 : 0);
    const Value object = With(typed, "metadata", With(typed["metadata"], "generation", generation));
    Store(type, name, old["status"].IsNull() ? object : With(object, "status", old["status"]));
  }

  void Delete(const kube::Type& type, const kube::Name& name) {
    const Value object = objects_.extract(kube::PathOf(type, name)).mapped().value;
    Announce(
        type, "DELETED",
        With(object, "metadata", With(object["metadata"], "resourceVersion", std::to_string(++version_))));
  }

  const Value& Get(const kube::Type& type, const kube::Name& name) const {
    static const Value kNone;
    const auto found = objects_.find(kube::PathOf(type, name));
    return found == objects_.end() ? kNone : found->second.value;
  }

  // As "A=1 B=2", or "(none)" if the Secret does not exist.
  std::string DataOf(const kube::Name& secret) const {
    std::string text = Get(kube::kSecret, secret).IsNull() ? "(none)" : "";
    for (const Value& key : Get(kube::kSecret, secret)["data"].children())
      text += fmt::format("{}{}={}", text.empty() ? "" : " ", key.name(), Base64Decode(key.text()).value());
    return text;
  }

  size_t Writes(std::string_view path_part = "") const {
    return std::ranges::count_if(kube.calls, [path_part](const kube::Request& call) {
      return call.method != "GET" && call.path.find(path_part) != std::string::npos;
    });
  }

  FakeKube kube;
  kube::Events events;
  kube::Tracker secrets;
  outputs::WriteWindow window;
  const outputs::Services services;
  std::vector<std::string> event_reasons;
  std::optional<kube::Reply> secret_refusal;  // the answer to each write of a Secret, while it is set

 private:
  struct Stored {
    kube::Type type;
    Value value;
  };

  static Value With(const Value& object, std::string_view name, const Value& value) {
    Value changed = Value::Object({{name, value}});
    for (const Value& member : object.children()) {
      if (member.name() != name) changed.Add(member.name(), member);
    }
    return changed;
  }

  Value Store(const kube::Type& type, const kube::Name& name, const Value& object) {
    const Value& uid = Get(type, name)["metadata"]["uid"];
    Value metadata = With(object["metadata"], "resourceVersion", std::to_string(++version_));
    metadata = With(metadata, "uid", uid.IsNull() ? Value(fmt::format("uid-{}", version_)) : uid);
    if (!name.ns.empty()) metadata = With(metadata, "namespace", name.ns);
    Value stored = With(object, "metadata", metadata);
    if (type.kind == kube::kSecret.kind && stored["type"].IsNull()) stored.Add("type", "Opaque");
    objects_.insert_or_assign(kube::PathOf(type, name), Stored{type, stored});
    Announce(type, "MODIFIED", stored);
    return stored;
  }

  // A watch that opens later misses the change, so tests let the watches open first.
  void Announce(const kube::Type& type, std::string_view change, const Value& object) {
    pending_.push_back(services.loop.After({}, [this, type, change, object] {
      for (const FakeKube::Watch& watch : kube.watches) {
        if (watch.request.path == kube::PathOf(type)) return watch.Send(change, object);
      }
    }));
  }

  kube::Reply Answer(const kube::Request& request) {
    if (request.path.find("/events") != std::string::npos) {
      event_reasons.push_back(request.body["reason"].text());
      return {201};
    }
    const bool status = request.path.ends_with("/status");
    const auto found = objects_.find(status ? request.path.substr(0, request.path.rfind('/')) : request.path);
    if (request.method == "GET" && !request.query.empty()) return List(request);
    if (request.method == "PATCH" && !status)
      return WriteSecret(request, found == objects_.end() ? Value() : found->second.value);
    if (found == objects_.end()) return StatusReply(404, "NotFound");
    const auto [type, object] = found->second;
    if (request.method == "DELETE") Delete(type, kube::Name::Of(object));
    return {200, status ? Store(type, kube::Name::Of(object), With(object, "status", request.body["status"]))
                        : object};
  }

  kube::Reply List(const kube::Request& request) const {
    Value items = Value::Array();
    for (const auto& [path, stored] : objects_) {
      if (kube::PathOf(stored.type) == request.path || path.starts_with(request.path + "/")) {
        if (request.path.ends_with(stored.type.plural)) items.Push(stored.value);
      }
    }
    return ListReply(std::to_string(version_), std::move(items));
  }

  kube::Reply WriteSecret(const kube::Request& request, const Value& live) {
    if (secret_refusal) return *secret_refusal;
    const std::string& version = live["metadata"]["resourceVersion"].text();
    if (!live.IsNull() && request.body["metadata"]["resourceVersion"].text() != version)
      return StatusReply(409, "Conflict");
    const std::vector<std::string_view> path = Split(request.path, '/');
    const bool apply = request.content_type.find("apply") != std::string::npos;
    return {200, Store(kube::kSecret, {std::string(path.at(4)), std::string(path.at(6))},
                       apply ? request.body : Merged(live, request.body))};
  }

  static Value Merged(const Value& live, const Value& patch) {
    if (!patch.IsObject()) return patch;
    Value merged = Value::Object();
    for (const Value& member : live.children()) {
      if (patch.Find(member.name()) == nullptr) merged.Add(member.name(), member);
    }
    for (const Value& member : patch.children()) {
      if (!member.IsNull()) merged.Add(member.name(), Merged(live[member.name()], member));
    }
    return merged;
  }

  std::map<std::string, Stored> objects_;  // by path
  int64_t version_ = 1;
  std::vector<Handle> pending_;
};

}  // namespace kvsync::test
