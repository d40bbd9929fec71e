#pragma once

#include <map>
#include <string>

#include "base/listeners.h"
#include "outputs/secret/declared_target.h"
#include "outputs/secret/judge.h"

namespace kvsync::outputs {

// What the resources and classes of any shard declare, so that a writer can tell whether the owner that a
// Secret names has let go of it. Must outlive its Handles.
class TargetIndex {
 public:
  // Keeps the declaration for as long as the Handle.
  Handle Add(const kube::Subject& owner, DeclaredTarget target, const Namespaces& namespaces);

  // `owner` is an OwnerName.
  Interest InterestOf(const std::string& owner, const kube::Name& secret) const;
  // Calls `listener` when that answer may have changed. The listener must only schedule work.
  Handle OnChange(const std::string& owner, const kube::Name& secret, Task listener);

 private:
  struct Entry {
    DeclaredTarget target;
    const Namespaces* namespaces;
  };

  // By namespace and OwnerName. A resource's new entry comes before its old one goes.
  std::multimap<kube::Name, Entry> entries_;
  Listeners<const kube::Name&> listeners_;
};

}  // namespace kvsync::outputs
