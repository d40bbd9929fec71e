#include "api/plan.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/text.h"

namespace kvsync::api {

bool Globs::Admits(const std::string& name) const {
  return patterns.empty() || std::ranges::any_of(patterns, [&name](const std::string& pattern) {
           return fnmatch(pattern.c_str(), name.c_str(), FNM_CASEFOLD) == 0;
         });
}

Versions Normalized(Versions versions) {
  std::ranges::sort(versions);
  versions.erase(std::unique(versions.begin(), versions.end()), versions.end());
  versions.shrink_to_fit();
  return versions;
}

Versions VersionsOf(const Plan& plan, const Fetched& fetched) {
  Versions versions;
  for (size_t i = 0; i < fetched.size(); ++i) {
    const Entry& entry = plan.spec->entries[i];
    for (const ObjectPtr& object : fetched[i]) {
      const bool pinned = !entry.object_version.empty() || (entry.history > 0 && object != fetched[i][0]);
      versions.push_back({plan.access[i].source->host, object->type, Lower(object->name), pinned,
                          object->version, object->created});
    }
  }
  return Normalized(std::move(versions));
}

const ObjectVersion* FindLatest(const Versions& versions, const std::string& vault, ObjectType type,
                                const std::string& name) {
  const auto found = std::lower_bound(versions.begin(), versions.end(), ObjectVersion{vault, type, name});
  const bool same = found != versions.end() && found->vault == vault && found->type == type &&
                    found->name == name && !found->pinned;
  return same ? &*found : nullptr;
}

}  // namespace kvsync::api
