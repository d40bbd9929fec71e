#include "explain/snapshot.h"

namespace kvsync::explain {
namespace {

// A role may name the objects that it allows. After this many failures the rest are taken to fail too.
constexpr int kMaxMisses = 10;

// Leaves out managedFields, which are often half of an object, and of a Secret all but its name.
Value Slimmed(const kube::Type& type, const Value& object) {
  Value metadata = Value::Object();
  for (const Value& member : object["metadata"].children()) {
    if (HoldsData(type) ? member.name() == "name" : member.name() != "managedFields")
      metadata.Add(member.name(), member);
  }
  Value slim = type.Object(metadata);
  for (const char* part : {"spec", "status"}) {
    if (const Value* found = object.Find(part)) slim.Add(part, *found);
  }
  return slim;
}

}  // namespace

const Result<Snapshot::Objects>& Snapshot::Listed(const kube::Type& type, const std::string& ns) {
  const std::string scope = everywhere_ ? "" : ns;
  const auto [entry, is_new] = lists_.try_emplace({type.kind, scope});
  Result<Objects>& objects = entry->second;
  if (!is_new) return objects;
  const auto keep = [&](const Value& each) { objects->emplace(kube::Name::Of(each), Slimmed(type, each)); };
  if (const Result<> listed = Cluster::ForEach(type, scope, "", keep); !listed)
    objects = Failure(listed.error());
  return objects;
}

Result<Value> Snapshot::Get(const kube::Type& type, const kube::Name& name) {
  const Result<Objects>& objects = Listed(type, name.ns);
  if (objects) {
    const auto found = objects->find(name);
    return found == objects->end() ? Value() : found->second;
  }
  if (const auto known = singles_.find({type.kind, name}); known != singles_.end()) return known->second;
  if (HasMissed(type) && misses_[type.kind] >= kMaxMisses) return Failure(objects.error());
  const Result<Value> single = Cluster::Get(type, name);
  if (!single) ++misses_[type.kind];
  return singles_.emplace(std::pair(type.kind, name), single).first->second;
}

Result<> Snapshot::ForEach(const kube::Type& type, const std::string& ns, const std::string& field_selector,
                           const kube::ItemSink& visit) {
  if (!field_selector.empty()) return Cluster::ForEach(type, ns, field_selector, visit);
  const Result<Objects>& objects = Listed(type, ns);
  KVSYNC_TRY(objects);
  for (auto each = objects->lower_bound({.ns = ns});
       each != objects->end() && (ns.empty() || each->first.ns == ns); ++each)
    visit(each->second);
  return {};
}

Result<Snapshot::EventsByUid> Snapshot::ReadEvents(const std::string& ns) {
  EventsByUid found;
  const auto keep = [&found](const Value& event) {
    found[event["involvedObject"]["uid"].text()].push_back(event);
  };
  for (const char* selector : {"source=kvsync", "source!=kvsync,reason=FailedMount"})
    KVSYNC_TRY(Cluster::ForEach(kube::kEvent, ns, selector, keep));
  for (auto& [uid, events] : found) SortEvents(events);
  return found;
}

Result<std::vector<Value>> Snapshot::EventsOf(const Value& object) {
  const std::string scope = everywhere_ ? "" : kube::Name::Of(object).ns;
  const auto [entry, is_new] = events_.try_emplace(scope);
  Result<EventsByUid>& events = entry->second;
  if (is_new) events = ReadEvents(scope);
  KVSYNC_TRY(events);
  const auto found = events->find(object["metadata"]["uid"].text());
  return found == events->end() ? std::vector<Value>() : found->second;
}

}  // namespace kvsync::explain
