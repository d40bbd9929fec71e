#pragma once

#include <map>
#include <memory>
#include <optional>

#include "kube/tracker.h"
#include "restart/secret_state.h"

namespace kvsync::restart {

// Keeps the state of the Secrets and the KeyVaultSecrets that workloads use, with one read for all who share
// one. It never asks for the data of a Secret that it has not seen to be ours. Must outlive its Handles.
class SecretStates {
 public:
  SecretStates(Loop& loop, kube::Client& client, kube::Tracker& tracker, kube::Scope scope, SecretBytes key,
               bool reloader_annotations);
  ~SecretStates();

  // Reads the Secret afresh, and calls `on_read` after that and after each later read. `on_read` must not
  // drop the Handle.
  Handle Follow(const kube::Name& name, Task on_read);

  // Null while the followed Secret is being read.
  const SecretState* Find(const kube::Name& name) const;

 private:
  struct Entry;

  void Refresh(Entry& entry);
  void Read(Entry& entry, bool with_data);
  void OnReply(Entry& entry, bool with_data, const Result<kube::Reply>& reply);

  Loop& loop_;
  kube::Client& client_;
  kube::Tracker& tracker_;
  const kube::Scope scope_;
  std::optional<kube::Tracker> resources_;  // once a workload mounts a KeyVaultSecret
  const SecretBytes key_;
  const bool reloader_annotations_;
  std::map<kube::Name, std::unique_ptr<Entry>> entries_;
};

}  // namespace kvsync::restart
