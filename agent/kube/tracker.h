#pragma once

#include "kube/scope.h"

namespace kvsync::kube {

// Tells subscribers when particular objects of one type may have changed. It shares one metadata watch
// between them, and remembers nothing about objects that nobody tracks.
class Tracker {
 public:
  // Gets the object's resourceVersion, or "" if it is gone. It is a hint: after a new list it repeats the
  // current state, and it may trail the subscriber's own reads and writes.
  using Listener = std::function<void(const std::string& resource_version)>;

  Tracker(Loop& loop, Client& client, const Type& type, const ControllerScope& scope = {});
  Tracker(const Tracker&) = delete;

  // Reports what happens from now on; read the object after this call. A listener may add and drop Handles.
  // A tracker of Secrets also takes a name with api::kConfigMapPrefix, and from then on watches ConfigMaps
  // too.
  Handle Track(const Name& name, Listener listener);

  // Whether the first list has finished.
  bool synced() const { return synced_; }

 private:
  struct Key : Name {
    auto operator<=>(const Key&) const = default;
    uint64_t id = 0;
  };
  struct Subscriber {
    Listener listener;
    bool listed = true;
  };

  void Notify(const Name& name, const std::string& resource_version);

  std::function<std::unique_ptr<Tracker>()> make_config_maps_;
  std::unique_ptr<Tracker> config_maps_;
  MapStore<Subscriber, Key> subscribers_;
  uint64_t last_id_ = 0;
  bool synced_ = false;
  Handle watch_;
};

}  // namespace kvsync::kube
