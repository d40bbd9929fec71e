#include "kube/tracker.h"
#include "kube/kinds.h"

namespace kvsync::kube {

Tracker::Tracker(Loop& loop, Client& client, const Type& type, const ControllerScope& scope)
    : make_config_maps_(
          [&loop, &client, scope] { return std::make_unique<Tracker>(loop, client, kConfigMap, scope); }) {
  watch_ = WatchInScope(loop, client, scope,
                        {.type = type,
                         .metadata_only = true,
                         .store = &subscribers_,
                         .on_object = [this](const Value& each) { Notify(Name::Of(each), VersionOf(each)); },
                         .on_delete = [this](const Name& name) { Notify(name, ""); },
                         .on_list_end = [this] { synced_ = true; }});
}

Handle Tracker::Track(const Name& name, Listener listener) {
  if (const DataObject object(name); object.is_config_map()) {
    if (!config_maps_) config_maps_ = make_config_maps_();
    return config_maps_->Track(object.name, std::move(listener));
  }
  const auto it = subscribers_.emplace(Key{name, ++last_id_}, Subscriber{std::move(listener)}).first;
  return Handle([this, it] { subscribers_.erase(it); });
}

void Tracker::Notify(const Name& name, const std::string& resource_version) {
  // Keys and listeners are copied, since a listener may drop any Handle, its own too.
  std::vector<Key> keys;
  for (auto [it, end] = subscribers_.equal_range(name); it != end; ++it) keys.push_back(it->first);
  for (const Key& key : keys) {
    if (const auto it = subscribers_.find(key); it != subscribers_.end())
      Listener(it->second.listener)(resource_version);
  }
}

}  // namespace kvsync::kube
