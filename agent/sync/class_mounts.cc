#include "sync/class_mounts.h"

#include <algorithm>
#include <set>

#include "base/text.h"

namespace kvsync::sync {
namespace {

// Naming the controller costs a write for each rollout, and not for each pod.
Value HolderOf(const Value& pod) {
  for (const Value& owner : pod["metadata"]["ownerReferences"].children()) {
    if (!owner["controller"].IsTrue()) continue;
    Value reference = Value::Object();
    for (const char* field : {"apiVersion", "kind", "name", "uid"}) reference.Add(field, owner[field].text());
    return reference;
  }
  return kube::Subject::Of(kube::kPod, pod).Reference();
}

}  // namespace

ClassMounts::ClassMounts(Loop& loop, kube::Client& client, const kube::ControllerScope& scope,
                         std::vector<std::string> drivers, Hooks hooks)
    : drivers_(std::move(drivers)), hooks_(std::move(hooks)) {
  const auto on_synced = [this] {
    synced_ = true;
    hooks_.on_synced();
  };
  watch_ = kube::WatchInScope(loop, client, scope,
                              {.type = kube::kPod,
                               .store = &pods_,
                               .on_object = [this](const Value& pod) { Observe(pod); },
                               .on_delete = [this](const kube::Name& name) { Remove(name); },
                               .on_list_end = on_synced});
}

std::optional<std::pair<std::string, PodCredential>> ClassMounts::Oldest(
    const kube::Name& provider_class) const {
  const auto found = by_class_.find(provider_class);
  if (found == by_class_.end()) return std::nullopt;
  for (const auto& [age, credential] : found->second) {
    if (credential) return std::pair(std::get<std::string>(age), *credential);
  }
  return std::nullopt;
}

outputs::Holders ClassMounts::HoldersOf(const kube::Name& provider_class) const {
  const auto found = by_class_.find(provider_class);
  if (found == by_class_.end()) return {};
  outputs::Holders holders;
  std::set<std::string> uids;
  for (const auto& [age, credential] : found->second) {
    const Pod& pod = pods_.at({provider_class.ns, std::get<std::string>(age)});
    if (pod.ended || holders.size() == kMaxHolders) break;
    if (uids.insert(pod.holder["uid"].text()).second) holders.push_back(pod.holder);
  }
  return holders;
}

void ClassMounts::Observe(const Value& pod) {
  const kube::Name name = kube::Name::Of(pod);
  const std::string& uid = pod["metadata"]["uid"].text();
  const std::string& phase = pod["status"]["phase"].text();
  const bool ended = phase == "Succeeded" || phase == "Failed" || kube::IsBeingDeleted(pod);
  // A pod's volumes and account never change.
  const auto known = pods_.find(name);
  const bool is_new = known == pods_.end() || known->second.uid != uid;
  if (!is_new && known->second.ended == ended &&
      known->second.holder["uid"].text() == HolderOf(pod)["uid"].text())
    return;
  Remove(name);

  Pod record{uid, kube::CreationTime(pod), ended};
  const std::string& account = pod["spec"]["serviceAccountName"].text();
  for (const Value& volume : pod["spec"]["volumes"].children()) {
    const Value& csi = volume["csi"];
    const kube::Name mounted{name.ns,
                             std::string(Trim(csi["volumeAttributes"]["secretProviderClass"].text()))};
    if (mounted.name.empty()) continue;
    const auto [entry, added] = by_class_[mounted].try_emplace({ended, record.created, name.name});
    if (added) record.classes.push_back(mounted.name);
    const bool ours = std::ranges::count(drivers_, csi["driver"].text()) > 0;
    if (ours && !entry->second)
      entry->second =
          PodCredential{account.empty() ? "default" : account, csi["nodePublishSecretRef"]["name"].text()};
    if (synced_) hooks_.on_change(mounted, is_new && ours);
  }
  if (record.classes.empty()) return;
  record.holder = HolderOf(pod);
  pods_.emplace(name, std::move(record));
}

void ClassMounts::Remove(const kube::Name& name) {
  const auto removed = pods_.extract(name);
  if (removed.empty()) return;
  for (const std::string& class_name : removed.mapped().classes) {
    const kube::Name mounted{name.ns, class_name};
    auto& pods = by_class_.at(mounted);
    pods.erase({removed.mapped().ended, removed.mapped().created, name.name});
    if (pods.empty()) by_class_.erase(mounted);
    if (synced_) hooks_.on_change(mounted, false);
  }
}

}  // namespace kvsync::sync
