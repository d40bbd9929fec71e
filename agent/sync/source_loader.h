#pragma once

#include <functional>
#include <map>

#include "identity/resolve.h"
#include "outputs/secret/services.h"

namespace kvsync::sync {

using SourceResult = Result<api::SourcePtr>;

// Follows the Secrets and the service account that an admitted spec refers to, and resolves the spec again
// whenever they change.
class SourceLoader {
 public:
  // `on_source` may be called in the constructor, and must not drop the loader.
  SourceLoader(const outputs::Services& services, kube::Tracker& accounts, api::VaultSpec spec,
               const plan::Policy& policy, std::function<void(SourceResult)> on_source);

 private:
  using Key = std::pair<const kube::Type*, kube::Name>;
  struct Referent {
    std::string version;  // as last read; empty if absent
    Value object;         // only while a load is under way
    Handle tracking;
    Handle request;
  };

  void Load();
  void OnLoaded(const Key& key, Result<kube::Reply> reply);
  void Resolve();

  const outputs::Services& services_;
  const api::VaultSpec spec_;
  const plan::Policy& policy_;
  const std::function<void(SourceResult)> on_source_;
  std::map<Key, Referent> referents_;
  size_t loading_ = 0;
  int load_failures_ = 0;
  bool answered_ = false;
  Trigger load_;
};

}  // namespace kvsync::sync
