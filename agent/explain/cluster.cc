#include "explain/cluster.h"

#include <algorithm>

#include "base/text.h"
#include "kube/list.h"

namespace kvsync::explain {
namespace {

Result<Value> BodyOf(const Result<kube::Reply>& reply, std::string_view what) {
  if (std::optional<Value> body = kube::ObjectOrNull(reply)) return std::move(*body);
  return Fail(Reason::kTargetRejected, Next::kRetry, "cannot read {}: {}", what, kube::Describe(reply));
}

}  // namespace

Result<Value> Cluster::Get(const kube::Type& type, const kube::Name& name) {
  kube::Request request = kube::Request::Get(kube::PathOf(type, name));
  if (type.kind == kube::kSecret.kind || type.kind == kube::kConfigMap.kind)
    request.accept = kube::kAcceptMetadata;
  const auto get = [&](const auto& done) { return client_.Call(request, done); };
  return BodyOf(kube::Await(engine_, get), fmt::format("{} {}", type.kind, name.ToString()));
}

Result<std::vector<Value>> Cluster::List(const kube::Type& type, const std::string& ns,
                                         const std::string& field_selector) {
  std::vector<Value> items;
  KVSYNC_TRY(ForEach(type, ns, field_selector, [&items](const Value& item) { items.push_back(item); }));
  return items;
}

Result<> Cluster::ForEach(const kube::Type& type, const std::string& ns, const std::string& field_selector,
                          const kube::ItemSink& visit) {
  kube::Request request = kube::FirstPage(type, ns, {{"fieldSelector", field_selector}, {"limit", "200"}});
  if (type.kind == kube::kSecret.kind) request.accept = kube::kAcceptMetadataList;
  const auto list = [&](const auto& done) { return kube::List(client_, request, visit, done); };
  KVSYNC_TRY(BodyOf(kube::Await(engine_, list), type.plural));
  return {};
}

Result<Value> Cluster::Patch(const kube::Type& type, const kube::Name& name, Value patch) {
  const kube::Request request =
      kube::Request::MergePatch(kube::PathOf(type, name), "kvsync-cli", std::move(patch));
  Result<kube::Reply> reply =
      kube::Await(engine_, [&](const auto& done) { return client_.Call(request, done); });
  if (kube::IsOk(reply)) return std::move(reply->body);
  return Fail(Reason::kTargetRejected, Next::kRetry, "cannot change {} {}: {}", type.kind, name.ToString(),
              kube::Describe(reply));
}

Result<std::vector<Value>> Cluster::EventsOf(const Value& object) {
  std::vector<Value> events = KVSYNC_UNWRAP(List(kube::kEvent, kube::Name::Of(object).ns,
                                                 "involvedObject.uid=" + object["metadata"]["uid"].text()));
  // An Event that repeats is written again, so its version orders it, whatever the nodes' clocks say.
  std::ranges::sort(events, {}, [](const Value& event) {
    return event["metadata"]["resourceVersion"].AsInt().value_or(0);
  });
  return events;
}

void Cluster::Wait(Duration duration) {
  const Handle timer = engine_.After(duration, [this] { engine_.Stop(); });
  engine_.Run();
}

std::string Cluster::NearestTo(const kube::Type& type, const kube::Name& name) {
  std::vector<std::string> names;
  for (const Value& object : List(type, name.ns).value_or(std::vector<Value>()))
    names.push_back(kube::Name::Of(object).name);
  std::erase(names, name.name);
  return NearestName(name.name, names);
}

}  // namespace kvsync::explain
