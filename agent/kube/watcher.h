#pragma once

#include "kube/client.h"
#include "kube/store.h"

namespace kvsync::kube {

inline constexpr Duration kRelistInterval = std::chrono::minutes(30);

// Every callback but on_object may be unset, and every one but on_list_failure may drop the watch's Handle.
struct WatchOptions {
  Type type;
  bool metadata_only = false;
  // Narrows the watch to one namespace and, if it has a name, to one object.
  Name only;
  // For a caller that remembers only some of the objects. Without a store, the watch remembers every name.
  Store* store = nullptr;
  // The longest time between lists. A watch does not report what a restore of etcd undoes.
  Duration relist_interval = kRelistInterval;

  // Gets each listed, added or modified object.
  std::function<void(const Value& object)> on_object;
  // Gets each deleted object and, before on_list_end, each remembered one that the list lacked.
  std::function<void(const Name& name)> on_delete;
  // Precedes on_object for an object that is older than when last seen. It needs `store` to be null.
  std::function<void(const Name& name)> on_rollback;
  // These two bracket each complete list. A list that fails begins again.
  Task on_list_begin;
  Task on_list_end;
  // Gets each failure of a list. The status is 0 if there was no reply.
  std::function<void(int status, const std::string& cause)> on_list_failure;
};

// Follows a type: a paged list, then a watch with bookmarks. It lists again when the version has expired,
// after the API server was away, and now and then; resourceVersions may then have gone back. Failures are
// logged and retried with back-off for ever.
Handle Watch(Loop& loop, Client& client, WatchOptions options);

// Confirms that an object which a watch has not shown does not exist. One watch can trail another by seconds,
// so this asks the API server, and keeps asking while the object exists or there is no answer. It calls back
// once the object is absent, being deleted, or not ours to read. Drop the Handle when the watch shows it.
Handle ConfirmAbsence(Loop& loop, Client& client, const Type& type, const Name& name, const Task& on_absent);

}  // namespace kvsync::kube
