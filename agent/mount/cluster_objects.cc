#include "mount/cluster_objects.h"

#include "api/revision.h"
#include "api/suspension.h"
#include "base/backoff.h"
#include "base/json.h"
#include "base/shared.h"
#include "inputs/kvsync/decode.h"
#include "kube/watcher.h"

namespace kvsync::mount {
namespace {

using namespace std::chrono_literals;

constexpr Duration kPollInterval = 5min;

// What bears on a volume. A new status is then no change, and other people's annotations are not kept.
Value Essentials(const kube::Type& type, const Value& object) {
  const Value& metadata = object["metadata"];
  Value annotations = Value::Object();
  for (const Value& annotation : metadata["annotations"].children()) {
    if (annotation.name().starts_with("kvsync.io/") ||
        annotation.name().starts_with("azure.workload.identity/")) {
      annotations.Add(annotation.name(), annotation.text());
    }
  }
  Value kept = Value::Object({{"name", metadata["name"]}, {"annotations", annotations}});
  if (!metadata["namespace"].IsNull()) kept.Add("namespace", metadata["namespace"]);
  if (type.kind == kube::kNamespace.kind) kept.Add("labels", metadata["labels"]);
  Value essentials = type.Object(kept).Add("spec", object["spec"]);
  if (const Value* templates = object["status"].Find("templates"))
    essentials.Add("status", Value::Object({{"templates", *templates}}));
  return essentials;
}

// What a suspended KeyVaultSecret has delivered stands in for its spec.
Value AsDelivered(const Value& resource) {
  const std::string& delivered = resource["status"]["deliveredSpec"].text();
  return api::IsSuspended(resource) && !delivered.empty() ? api::SuspendedAt(resource, delivered) : resource;
}

// Whether it has been suspended together with an edit, and the controller has not said what it had delivered.
bool HidesDeliveredSpec(const Value& resource) {
  const Value& status = resource["status"];
  return api::IsSuspended(resource) && status["deliveredSpec"].IsNull() && !status["specDigest"].IsNull() &&
         status["specDigest"].text() != api::SpecDigest(api::SpecText(resource));
}

// The controller is followed while it reads this very spec, and while the vault would fail the nodes as well.
// After any other failure, such as a Secret that it may not write, nodes poll for themselves.
fetch::Record RecordOf(const Value& resource, const fetch::Record& before) {
  using Binding = fetch::Record::Binding;
  const Value& status = resource["status"];
  if (status["revision"].IsNull()) return {};
  api::Versions versions = api::VersionsFromValue(status["objects"]);
  const bool same = before.last && *before.last == versions;
  fetch::Record record{.last =
                           same ? before.last : std::make_shared<const api::Versions>(std::move(versions))};
  if (!api::DeliveredVersions(resource)) return record;

  const std::string& reason = api::ConditionOf(status, "Ready")["reason"].text();
  record.delivered = record.last;
  record.current = reason == "Synced" || reason == ReasonName(Reason::kRolledBack);
  if (record.current || reason == ReasonName(Reason::kThrottled) ||
      reason == ReasonName(Reason::kVaultUnreachable))
    record.versions = record.last;
  if (!status["rollback"].IsNull() && !status["rollback"]["pending"].IsTrue()) {
    record.binding = Binding::kRollback;
  } else if (api::IsSuspended(resource) || !status["rollback"].IsNull()) {
    record.binding = Binding::kSuspension;
  } else if (record.versions) {
    const Result<inputs::SecretResource> decoded = inputs::DecodeSecret(api::Field(resource));
    if (decoded && decoded->spec->SelectsVersions()) record.binding = Binding::kSelection;
  }
  return record;
}

bool IsKnown(const Object& object) { return object.state && *object.state; }

void Set(Object& object, Value manifest, const fetch::Record& record = {}) {
  const bool same = IsKnown(object) && ToJson(***object.state) == ToJson(manifest);
  if (same && record == object.record) return;
  if (!same) object.state = std::make_shared<const Value>(std::move(manifest));
  object.record = record;
  object.listeners.Notify();
}

void SetFailure(Object& object, const kube::Type& type, const kube::Name& name, int status,
                const std::string& cause) {
  if (IsKnown(object)) return;
  object.state =
      Fail(type.kind == kube::kServiceAccount.kind ? Reason::kCredentialNotFound : Reason::kVaultRefNotFound,
           status == 403 || status == 404 ? Next::kWait : Next::kRetry, "cannot read {} {}: {}", type.kind,
           name.ToString(), cause);
  object.listeners.Notify();
}

}  // namespace

std::shared_ptr<Object> ClusterObjects::Open(const kube::Type& type, const kube::Name& name) {
  auto object = Share(open_, std::pair(type.kind, name), [] { return std::make_unique<Object>(); });
  if (type.kind == kube::kServiceAccount.kind) {
    // Each new volume asks again, so that the kubelet's next attempt sees a corrected annotation.
    if (!object->source || object->state) Poll(*object, type, name);
  } else if (!object->source) {
    object->source = Watch(*object, type, name);
  }
  return object;
}

Handle ClusterObjects::Watch(Object& object, const kube::Type& type, const kube::Name& name) {
  kube::WatchOptions options{.type = type, .only = name};
  options.on_object = [&object, type](const Value& found) {
    if (type.kind != kube::kKeyVaultSecret.kind) return Set(object, Essentials(type, found));
    const bool keeps = HidesDeliveredSpec(found) && IsKnown(object) && !(**object.state)->IsNull();
    Set(object, keeps ? ***object.state : Essentials(type, AsDelivered(found)),
        RecordOf(found, object.record));
  };
  options.on_delete = [&object](const kube::Name&) { Set(object, {}); };
  options.on_list_end = [&object] {
    if (!IsKnown(object)) Set(object, {});
  };
  options.on_list_failure = std::bind_front(SetFailure, std::ref(object), type, name);
  return kube::Watch(loop_, client_, std::move(options));
}

void ClusterObjects::Poll(Object& object, const kube::Type& type, const kube::Name& name) {
  const kube::Request request{.path = kube::PathOf(type, name), .urgent = true};
  object.source = client_.Call(request, [this, &object, type, name](const Result<kube::Reply>& reply) {
    if (const std::optional<Value> found = kube::ObjectOrNull(reply)) {
      Set(object, found->IsNull() ? Value() : Essentials(type, *found));
    } else {
      SetFailure(object, type, name, kube::StatusOf(reply), kube::Describe(reply));
    }
    const Duration wait = IsKnown(object) ? kPollInterval : 2s;
    object.source =
        loop_.After(RandomBetween(wait / 2, wait), [this, &object, type, name] { Poll(object, type, name); });
  });
}

}  // namespace kvsync::mount
