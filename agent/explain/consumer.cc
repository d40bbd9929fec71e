#include "explain/consumer.h"

#include <algorithm>

#include "base/text.h"
#include "explain/pod.h"
#include "kube/kinds.h"

namespace kvsync::explain {
namespace {

Value VolumesPart(const Value& pod) {
  Value volumes = Value::Array();
  for (const Value& volume : pod["spec"]["volumes"].children()) {
    if (IsOurVolume(volume)) volumes.Push(volume);
  }
  if (volumes.children().empty()) return {};
  const Value& metadata = pod["metadata"];
  return Value::Object(
      {{"metadata",
        Value::Object(
            {{"name", metadata["name"]}, {"namespace", metadata["namespace"]}, {"uid", metadata["uid"]}})},
       {"spec", Value::Object({{"nodeName", pod["spec"]["nodeName"]}, {"volumes", volumes}})},
       {"status",
        Value::Object({{"phase", pod["status"]["phase"]}, {"conditions", pod["status"]["conditions"]}})}});
}

Consumer ConsumerOf(const Value& object, const Value& pod, bool with_volumes) {
  Consumer consumer{.name = kube::Name::Of(object), .volumes = with_volumes ? VolumesPart(pod) : Value()};
  for (const auto& [id, required] : SecretsOf(pod["spec"])) {
    if (required && !kube::DataObject({consumer.name.ns, id}).is_config_map()) consumer.secrets.push_back(id);
  }
  for (const Value& volume : pod["spec"]["volumes"].children()) {
    const std::string_view name = Trim(volume["csi"]["volumeAttributes"]["secretProviderClass"].text());
    if (!name.empty()) consumer.classes.emplace_back(name);
  }
  consumer.is_replica = std::ranges::any_of(pod["metadata"]["ownerReferences"].children(),
                                            [](const Value& each) { return each["controller"].IsTrue(); });
  return consumer;
}

bool HasPods(const Value& workload) {
  const Value& status = workload["status"];
  return status["replicas"].AsInt() > 0 || status["currentNumberScheduled"].AsInt() > 0;
}

}  // namespace

Result<std::vector<Consumer>> ListConsumers(Cluster& cluster, const kube::Type& type, const std::string& ns) {
  const bool pods = type.kind == kube::kPod.kind;
  std::vector<Consumer> consumers;
  const auto keep = [&](const Value& object) {
    if (kube::IsBeingDeleted(object)) return;
    // A pod that has no node yet waits for the scheduler, and not for its volumes.
    Consumer consumer = pods ? ConsumerOf(object, object, !object["spec"]["nodeName"].text().empty())
                             : ConsumerOf(object, TemplateAsPod(object), !HasPods(object));
    if (!consumer.secrets.empty() || !consumer.volumes.IsNull()) consumers.push_back(std::move(consumer));
  };
  KVSYNC_TRY(cluster.ForEach(type, ns, pods ? "status.phase!=Succeeded,status.phase!=Failed" : "", keep));
  return consumers;
}

Result<Writers> ClassWritersOf(Cluster& cluster, const Consumer& consumer) {
  Writers writers;
  for (const std::string& each : consumer.classes) {
    const kube::Name name{consumer.name.ns, each};
    Value object = KVSYNC_UNWRAP(cluster.Get(kube::kProviderClass, name));
    AddClassWriter({kube::kProviderClass, name, std::move(object)}, writers);
  }
  return writers;
}

}  // namespace kvsync::explain
