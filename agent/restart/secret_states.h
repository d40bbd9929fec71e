#pragma once

#include "base/listeners.h"
#include "restart/context.h"
#include "restart/secret_state.h"

namespace kvsync::restart {

// Keeps the state of the Secrets and the KeyVaultSecrets that workloads use, with one read for all who share
// one. It asks for another writer's data only while a follower wants `any_writer`. Must outlive its Handles.
class SecretStates {
 public:
  explicit SecretStates(const Context& context) : context_(context) {}

  // Reads the Secret afresh, and calls `on_read` after that and after each later read. `on_read` must not
  // drop the Handle.
  Handle Follow(const kube::Name& name, bool any_writer, Task on_read);

  // Reads a followed Secret again.
  void Reread(const kube::Name& name) { Refresh(entries_.at(name)); }

  // Returns null while the followed Secret is being read.
  const SecretState* Find(const kube::Name& name) const;

 private:
  struct Entry {
    kube::Name name;
    bool mounted = false;  // the name is a KeyVaultSecret's
    SecretState state;
    Listeners<> listeners;
    bool outdated = false;  // the Secret may have changed since the last read was sent
    bool failing = false;
    size_t any_writer = 0;  // how many followers want that
    Handle tracking;
    Handle reading;
  };

  void Refresh(Entry& entry);
  void Read(Entry& entry, bool with_data);
  void OnRead(Entry& entry, bool with_data, const kube::Reply& reply);

  const Context& context_;
  std::optional<kube::Tracker> resources_;  // once a workload mounts a KeyVaultSecret
  std::map<kube::Name, Entry> entries_;
};

}  // namespace kvsync::restart
