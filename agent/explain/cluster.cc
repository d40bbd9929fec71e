#include "explain/cluster.h"

#include <algorithm>

#include "base/text.h"

namespace kvsync::explain {

Result<Value> Cluster::Call(kube::Request request, const std::string& what) {
  Result<kube::Reply> reply;
  const Handle call = client_.Call(std::move(request), [&](Result<kube::Reply> answer) {
    reply = std::move(answer);
    engine_.Stop();
  });
  engine_.Run();
  if (reply && reply->ok()) return std::move(reply->body);
  if (reply && reply->status == 404) return Value();
  return Fail(Reason::kTargetRejected, Next::kRetry, "cannot read {}: {}", what,
              reply ? reply->Describe() : reply.error().message());
}

Result<Value> Cluster::Get(const kube::Type& type, const kube::Name& name) {
  kube::Request request = kube::Request::Get(kube::PathOf(type, name));
  if (type.kind == kube::kSecret.kind) request.accept = kube::kAcceptMetadata;
  return Call(std::move(request), fmt::format("{} {}", type.kind, name.ToString()));
}

Result<std::vector<Value>> Cluster::List(const kube::Type& type, const std::string& ns,
                                         const std::string& field_selector) {
  std::vector<Value> items;
  std::string position;
  do {
    kube::Request request = kube::Request::Get(kube::PathOf(type, {.ns = ns}));
    request.query = {{"fieldSelector", field_selector}, {"limit", "200"}, {"continue", position}};
    if (type.kind == kube::kSecret.kind) request.accept = kube::kAcceptMetadataList;
    const Result<Value> page = Call(std::move(request), std::string(type.plural));
    KVSYNC_TRY(page);
    const std::vector<Value>& listed = (*page)["items"].children();
    items.insert(items.end(), listed.begin(), listed.end());
    position = (*page)["metadata"]["continue"].text();
  } while (!position.empty());
  return items;
}

Result<std::vector<Value>> Cluster::EventsOf(const Value& object) {
  Result<std::vector<Value>> events = List({"v1", "Event", "events"}, kube::Name::Of(object).ns,
                                           "involvedObject.uid=" + object["metadata"]["uid"].text());
  KVSYNC_TRY(events);
  // An Event that repeats is written again, so its version orders it, whatever the nodes' clocks say.
  std::ranges::sort(*events, {}, [](const Value& event) {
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
