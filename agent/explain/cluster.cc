#include "explain/cluster.h"

#include <algorithm>

#include "base/text.h"
#include "kube/list.h"

namespace kvsync::explain {
namespace {

constexpr std::string_view kHttpStatusFact = "status";

std::string HttpStatusOf(const Error& error) {
  const auto found = error.facts().find(kHttpStatusFact);
  return found == error.facts().end() ? "" : found->second;
}

Result<Value> BodyOf(const Result<kube::Reply>& reply, std::string_view what) {
  if (std::optional<Value> body = kube::ObjectOrNull(reply)) return std::move(*body);
  const Error error(Reason::kTargetRejected, Next::kRetry,
                    fmt::format("cannot read {}: {}", what, kube::Describe(reply)));
  return Failure(reply ? error.With(kHttpStatusFact, std::to_string(reply->status)) : error);
}

}  // namespace

bool IsForbidden(const Error& error) { return HttpStatusOf(error) == "403"; }

bool IsOutOfReach(const Error& error) {
  const std::string status = HttpStatusOf(error);
  return status.empty() || status == "401";
}

Result<kube::Reply> Cluster::Await(const std::function<Handle(const Callback<kube::Reply>&)>& start) {
  Handle timer;
  return kube::Await(engine_, [&](const Callback<kube::Reply>& done) {
    if (deadline_) {
      timer = engine_.After(*deadline_ - engine_.Now(), [done] {
        done(Fail(Reason::kTargetRejected, Next::kRetry, "the API server has not answered in time"));
      });
    }
    return start(done);
  });
}

Result<kube::Reply> Cluster::Call(const kube::Request& request) {
  return Await([&](const auto& done) { return client_.Call(request, done); });
}

Result<Value> Cluster::Get(const kube::Type& type, const kube::Name& name) {
  kube::Request request = kube::Request::Get(kube::PathOf(type, name));
  if (HoldsData(type)) request.accept = kube::kAcceptMetadata;
  return BodyOf(Call(request), fmt::format("{} {}", type.kind, name.ToString()));
}

Result<std::vector<Value>> Cluster::List(const kube::Type& type, const std::string& ns,
                                         const std::string& field_selector) {
  std::vector<Value> items;
  KVSYNC_TRY(ForEach(type, ns, field_selector, [&items](const Value& item) { items.push_back(item); }));
  return items;
}

Result<> Cluster::ForEach(const kube::Type& type, const std::string& ns, const std::string& field_selector,
                          const kube::ItemSink& visit) {
  return ReadPages(type, ns, {{"fieldSelector", field_selector}}, HoldsData(type), visit);
}

Result<> Cluster::ForEachLabelled(const kube::Type& type, const std::string& ns,
                                  const std::string& label_selector, const kube::ItemSink& visit) {
  return ReadPages(type, ns, {{"labelSelector", label_selector}}, HoldsData(type), visit);
}

Result<> Cluster::ListNames(const kube::Type& type, const std::string& ns, std::vector<std::string>& names) {
  return ReadPages(type, ns, {}, true,
                   [&names](const Value& each) { names.push_back(kube::Name::Of(each).name); });
}

Result<> Cluster::ReadPages(const kube::Type& type, const std::string& ns, StringMap query,
                            bool metadata_only, const kube::ItemSink& visit) {
  query.emplace("limit", "200");
  kube::Request request = kube::FirstPage(type, ns, std::move(query));
  if (metadata_only) request.accept = kube::kAcceptMetadataList;
  const auto list = [&](const auto& done) { return kube::List(client_, request, visit, done); };
  KVSYNC_TRY(BodyOf(Await(list), type.plural));
  return {};
}

bool Cluster::MayBeInstalled(const kube::Type& type) {
  if (type.api_version == "v1") return true;
  const Result<kube::Reply> reply = Call(kube::Request::Get(fmt::format("/apis/{}", type.api_version)));
  if (!kube::IsOk(reply)) return kube::StatusOf(reply) != 404;
  return std::ranges::any_of(reply->body["resources"].children(),
                             [&type](const Value& each) { return each["name"].text() == type.plural; });
}

Result<Value> Cluster::Patch(const kube::Type& type, const kube::Name& name, Value patch) {
  const kube::Request request =
      kube::Request::MergePatch(kube::PathOf(type, name), "kvsync-cli", std::move(patch));
  Result<kube::Reply> reply = Call(request);
  if (kube::IsOk(reply)) return std::move(reply->body);
  return Fail(Reason::kTargetRejected, Next::kRetry, "cannot change {} {}: {}", type.kind, name.ToString(),
              kube::Describe(reply));
}

Result<std::vector<Value>> Cluster::EventsOf(const Value& object) {
  std::vector<Value> events = KVSYNC_UNWRAP(List(kube::kEvent, kube::Name::Of(object).ns,
                                                 "involvedObject.uid=" + object["metadata"]["uid"].text()));
  SortEvents(events);
  return events;
}

// An Event that repeats is written again, so its version orders it, whatever the nodes' clocks say.
void Cluster::SortEvents(std::vector<Value>& events) {
  std::ranges::sort(events, {}, [](const Value& event) {
    return event["metadata"]["resourceVersion"].AsInt().value_or(0);
  });
}

void Cluster::Wait(Duration duration) {
  const Handle timer = engine_.After(duration, [this] { engine_.Stop(); });
  engine_.Run();
}

std::string Cluster::NearestTo(const kube::Type& type, const kube::Name& name) {
  std::vector<std::string> names;
  std::ignore =
      ForEach(type, name.ns, "", [&names](const Value& each) { names.push_back(kube::Name::Of(each).name); });
  std::erase(names, name.name);
  return NearestName(name.name, names);
}

}  // namespace kvsync::explain
