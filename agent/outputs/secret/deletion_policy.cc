#include "outputs/secret/deletion_policy.h"

#include "base/backoff.h"
#include "kube/kinds.h"
#include "kube/list.h"
#include "outputs/secret/desired.h"
#include "outputs/secret/marks.h"
#include "outputs/secret/refusal.h"

namespace kvsync::outputs {

using namespace std::chrono_literals;

DeletionPolicy::DeletionPolicy(const Services& services, const kube::Subject& owner,
                               const Namespaces& namespaces, DeclaredTarget target, bool write_in_flight,
                               Task on_change)
    : services_(services),
      owner_(owner),
      namespaces_(namespaces),
      target_(std::move(target)),
      on_change_(std::move(on_change)),
      // A write for the earlier spec must land first.
      start_(services.loop.After(write_in_flight ? 1s : 0s, [this] { Start(); })) {}

bool DeletionPolicy::IsSame(const api::Target& before, const DeclaredTarget& after) {
  // A wider selector may bring back a Secret that was retained.
  return !after.selector && (after.names.empty() || after.names.front() == before.Id()) &&
         before.policy == after.policy && before.retain == after.retain;
}

void DeletionPolicy::Start() {
  attempt_ = {};
  raced_ = false;
  ++attempts_;
  lists_config_maps_ = target_.config_map;
  if (target_.names.empty() && !target_.retain) return FinishIfIdle();
  List(!target_.names.empty());
}

void DeletionPolicy::List(bool by_name) {
  kube::Request request = kube::FirstPage(type(), owner_.name.ns);
  request.accept = kube::kAcceptMetadataList;
  if (by_name) {
    request.query.emplace("fieldSelector",
                          "metadata.name=" + kube::DataObject({.name = target_.names.front()}).name.name);
  } else {
    request.query.emplace("labelSelector", owner_.name.ns.empty()
                                               ? fmt::format("{}={}", kOwnerUidLabel, owner_.uid)
                                               : std::string(api::kManagedLabel));
  }
  GetPage(by_name, request);
}

// Each page waits for a turn of its own, so that a long list holds up no write.
void DeletionPolicy::GetPage(bool by_name, const kube::Request& request) {
  Call& call = list_.emplace();
  call.turn = services_.writes.EnterFor(
      owner_.name.ns, by_name ? Urgency::kRepair : Urgency::kNew, [this, &call, by_name, request] {
        call.request = kube::ReadPage(services_.client, request,
                                      std::bind_front(&DeletionPolicy::OnPage, this, by_name));
      });
}

void DeletionPolicy::OnPage(bool by_name, const Result<kube::Reply>& reply,
                            const std::optional<kube::Request>& next) {
  list_.reset();
  if (!kube::IsOk(reply)) {
    attempt_ = Fail(Reason::kTargetRejected, Next::kRetry, "cannot list Secrets to apply target.onDelete: {}",
                    kube::Describe(reply));
    return FinishIfIdle();
  }
  for (const Value& secret : reply->body["items"].children()) {
    if (std::optional<Value> patch = PatchFor(secret)) Send(kube::Name::Of(secret), std::move(*patch));
  }
  if (next) return GetPage(by_name, *next);
  // Retain also covers earlier targets, of another name or of the other kind.
  if (!target_.retain || lists_config_maps_ != target_.config_map) return FinishIfIdle();
  if (!by_name) lists_config_maps_ = !lists_config_maps_;
  List(false);
}

std::optional<Value> DeletionPolicy::PatchFor(const Value& secret) const {
  const Value& metadata = secret["metadata"];
  const bool dependent = target_.policy == api::Policy::kOwn && !target_.retain;
  if (IsOwnedBy(metadata, owner_) == dependent) return std::nullopt;
  const std::string name = OwnerName(owner_);
  if (dependent && (metadata["annotations"][kOwnerAnnotation].text() != name ||
                    !target_.Includes({metadata["namespace"].text(),
                                       api::DataId(target_.config_map, metadata["name"].text())},
                                      namespaces_))) {
    return std::nullopt;
  }
  Value references = Value::Array();
  for (const Value& reference : metadata["ownerReferences"].children()) {
    if (!ReferenceNames(reference, name)) references.Push(reference);
  }
  if (dependent) references.Push(OwnerReference(metadata, owner_));
  Value changes =
      Value::Object({{"resourceVersion", metadata["resourceVersion"]}, {"ownerReferences", references}});
  if (owner_.name.ns.empty())
    changes.Add("labels", Value::Object({{kOwnerUidLabel, dependent ? Value(owner_.uid) : Value()}}));
  return Value::Object({{"metadata", changes}});
}

void DeletionPolicy::Send(const kube::Name& secret, Value patch) {
  const kube::Name id{secret.ns, api::DataId(lists_config_maps_, secret.name)};
  const auto [entry, added] = patches_.try_emplace(id);
  if (!added) return;
  kube::Request request =
      kube::Request::MergePatch(kube::PathOf(type(), secret), FieldManager(owner_), std::move(patch));
  request.accept = kube::kAcceptMetadata;
  const auto on_reply = [this, id](const Result<kube::Reply>& reply) {
    if (kube::StatusOf(reply) == 409) {
      raced_ = true;
    } else if (!kube::IsOk(reply) && kube::StatusOf(reply) != 404) {
      attempt_ =
          Failure(RefusalOf(reply, Next::kRetry)
                      .Within(fmt::format(
                          "cannot change the owners of {} in namespace {}, so it still follows the earlier "
                          "target.onDelete",
                          kube::DataObject(id).Title(), id.ns)));
    }
    patches_.erase(id);
    FinishIfIdle();
  };
  Call& call = entry->second;
  call.turn = services_.writes.EnterFor(secret.ns, Urgency::kRepair, [this, &call, request, on_reply] {
    call.request = services_.client.Call(request, on_reply);
  });
}

void DeletionPolicy::FinishIfIdle() {
  if (list_ || !patches_.empty()) return;
  if (raced_ || !attempt_)
    start_ = services_.loop.After(Backoff(attempts_, attempt_ ? 50ms : 1000ms, 30s), [this] { Start(); });
  if (raced_ && attempt_) return;
  outcome_ = attempt_;
  on_change_();
}

}  // namespace kvsync::outputs
