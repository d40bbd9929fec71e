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
      versions.push_back({plan.access[i].source->host, object->type, Lower(object->name), pinned, entry.track,
                          object->version, object->created});
    }
  }
  return Normalized(std::move(versions));
}

const ObjectVersion* FindRole(const Versions& versions, const ObjectVersion& like) {
  const auto found = std::ranges::lower_bound(versions, like.role(), {}, &ObjectVersion::role);
  return found != versions.end() && found->role() == like.role() ? &*found : nullptr;
}

const ObjectVersion* FindDelivered(const Versions& versions, const std::string& vault, ObjectType type,
                                   const std::string& name, Track track) {
  const ObjectVersion* found = FindRole(versions, {vault, type, name, false, track});
  if (found != nullptr || track == Track::kPrevious) return found;
  return FindRole(versions,
                  {vault, type, name, false, track == Track::kLatest ? Track::kActive : Track::kLatest});
}

}  // namespace kvsync::api
