#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "kube/scope.h"
#include "outputs/secret/desired.h"

namespace kvsync::sync {

// What a pod signs in with.
struct PodCredential {
  bool operator==(const PodCredential&) const = default;

  std::string account;
  std::string secret;  // the volume's nodePublishSecretRef; may be empty
};

// Which pods mount which SecretProviderClass. It keeps nothing of other pods.
class ClassMounts {
 public:
  struct Hooks {
    Task on_synced;  // once, when the first list ends
    // After on_synced, this runs when a pod of the class has come, gone or changed. `came` is only for a pod
    // that mounts through one of our drivers.
    std::function<void(const kube::Name& provider_class, bool came)> on_change;  // it must only schedule work
  };

  static constexpr size_t kMaxHolders = 100;

  // `drivers` are those that we serve.
  ClassMounts(Loop& loop, kube::Client& client, const kube::ControllerScope& scope,
              std::vector<std::string> drivers, Hooks hooks);

  bool synced() const { return synced_; }
  // The name and credential of the oldest pod which mounts the class through one of our drivers. Pods that
  // have ended come last.
  std::optional<std::pair<std::string, PodCredential>> Oldest(const kube::Name& provider_class) const;
  // For the running pods that mount the class through any driver, oldest first: each pod's controller, or the
  // pod if it has none.
  outputs::Holders HoldersOf(const kube::Name& provider_class) const;

 private:
  using Age =
      std::tuple<bool, UnixSeconds, std::string>;  // whether the pod has ended, its creation, its name
  struct Pod {
    std::string uid;
    UnixSeconds created = 0;
    bool ended = false;
    Value holder;
    std::vector<std::string> classes;
    bool listed = true;
  };

  void Observe(const Value& pod);
  void Remove(const kube::Name& name);

  const std::vector<std::string> drivers_;
  const Hooks hooks_;
  bool synced_ = false;
  kube::MapStore<Pod> pods_;
  std::map<kube::Name, std::map<Age, std::optional<PodCredential>>>
      by_class_;  // no credential for a pod of another driver
  Handle watch_;
};

}  // namespace kvsync::sync
