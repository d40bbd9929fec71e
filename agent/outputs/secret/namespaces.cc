#include "outputs/secret/namespaces.h"

namespace kvsync::outputs {

Namespaces::Namespaces(Loop& loop, kube::Client& client, const kube::ControllerScope& scope, Task on_synced) {
  if (scope.limited()) {
    for (const std::string& name : scope.namespaces) labels_.try_emplace(name);
    watch_ = loop.After({}, std::move(on_synced));
    return;
  }
  watch_ = kube::Watch(loop, client,
                       {.type = kube::kNamespace,
                        .metadata_only = true,
                        .relist_interval = scope.relist_interval,
                        .on_object = [this](const Value& object) { Observe(object); },
                        .on_delete = [this](const kube::Name& name) { Remove(name.name); },
                        .on_list_end = std::move(on_synced)});
}

void Namespaces::Observe(const Value& object) {
  const Value& metadata = object["metadata"];
  const std::string& name = metadata["name"].text();
  if (kube::IsBeingDeleted(object)) return Remove(name);
  StringMap labels = metadata["labels"].AsMap();
  if (const auto known = labels_.find(name); known != labels_.end() && known->second == labels) return;
  labels_[name] = std::move(labels);
  listeners_.Notify(name);
}

void Namespaces::Remove(const std::string& name) {
  if (labels_.erase(name) > 0) listeners_.Notify(name);
}

}  // namespace kvsync::outputs
