#include "outputs/secret/target_index.h"

#include "kube/kinds.h"

namespace kvsync::outputs {
namespace {

kube::Name IndexKey(const std::string& owner, const kube::Name& secret) {
  return {owner.starts_with(kube::kClusterKeyVaultSecret.kind) ? "" : secret.ns, owner};
}

}  // namespace

Handle TargetIndex::Add(const kube::Subject& owner, DeclaredTarget target, const Namespaces& namespaces) {
  const auto entry =
      entries_.emplace(kube::Name{owner.name.ns, OwnerName(owner)}, Entry{std::move(target), &namespaces});
  listeners_.Notify(entry->first);
  return Handle([this, entry] { listeners_.Notify(entries_.extract(entry).key()); });
}

Interest TargetIndex::InterestOf(const std::string& owner, const kube::Name& secret) const {
  const auto found = entries_.find(IndexKey(owner, secret));
  if (found == entries_.end()) return Interest::kUnknown;
  const Entry& entry = found->second;
  return entry.target.Includes(secret, *entry.namespaces) ? Interest::kWants : Interest::kLetGo;
}

Handle TargetIndex::OnChange(const std::string& owner, const kube::Name& secret, Task listener) {
  return listeners_.Add(
      [key = IndexKey(owner, secret), listener = std::move(listener)](const kube::Name& changed) {
        if (changed == key) listener();
      });
}

}  // namespace kvsync::outputs
