#include "sync/history.h"

namespace kvsync::sync {
namespace {

std::optional<std::set<std::string>> TakeChangedKeys(std::map<std::string, Delivery>& deliveries) {
  std::optional<std::set<std::string>> keys;
  for (auto& [ns, delivery] : deliveries) {
    const auto own = delivery.TakeChangedKeys();
    if (own) (keys ? *keys : keys.emplace()).merge(*own);
  }
  return keys;
}

}  // namespace

std::optional<api::PastDelivery> DescribeDelivery(const Status& before, Status& after,
                                                  std::map<std::string, Delivery>& deliveries,
                                                  UnixSeconds now) {
  using Trigger = api::PastDelivery::Trigger;
  std::optional<std::set<std::string>> keys = TakeChangedKeys(deliveries);
  if (after.revision.empty() || (after.revision == before.revision && !before.history.empty()))
    return std::nullopt;

  const auto objects = after.objects ? after.objects : std::make_shared<const api::Versions>();
  const bool edited = before.templates != after.templates ||
                      (before.spec_digest.empty() ? before.answers.generation != after.answers.generation
                                                  : before.spec_digest != after.spec_digest);
  api::PastDelivery delivery{now, after.revision, edited ? Trigger::kEdit : Trigger::kVault};
  if (before.revision.empty() || after.revision == before.revision) {
    delivery.trigger = Trigger::kFirst;
    api::ListChanges(nullptr, objects, delivery);
    return delivery;
  }

  api::ListChanges(before.objects.get(), objects, delivery);
  const bool same_versions = delivery.versions->empty() && delivery.replaced.empty();
  if (same_versions && !edited && !after.ready_namespaces) after.data_revision = RevisionOfData(before);
  const bool unwritten = same_versions && (!edited || !after.secret_name.empty());
  if (!keys && (unwritten || RevisionOfData(after) == RevisionOfData(before))) keys.emplace();
  if (keys && keys->size() <= api::PastDelivery::kMaxListed)
    delivery.keys.emplace(keys->begin(), keys->end());
  if (!same_versions || (edited && !delivery.Spared())) return delivery;
  if (!before.history.empty()) return std::nullopt;
  delivery = {now, after.revision};
  api::ListChanges(nullptr, objects, delivery);
  return delivery;
}

}  // namespace kvsync::sync
