#include "gate/notice.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/log.h"
#include "base/text.h"

namespace kvsync::gate {
namespace {

// An Event holds 1,024 bytes, and a subject gets 25 of one reason at a time.
constexpr size_t kListBytes = 650;
constexpr size_t kCauseBytes = 300;
constexpr size_t kMaxNotices = 20;

// Joins the items into as few texts as will fit.
std::vector<std::string> InGroups(const std::vector<std::string>& items, std::string_view separator) {
  std::vector<std::string> groups;
  for (size_t i = 0; i < items.size(); ++i) {
    if (!groups.empty() && groups.back().size() + separator.size() + items[i].size() <= kListBytes) {
      groups.back().append(separator).append(items[i]);
    } else if (groups.size() < kMaxNotices) {
      groups.push_back(items[i]);
    } else {
      groups.back() += fmt::format(" and {} more", items.size() - i);
      break;
    }
  }
  return groups;
}

std::string Title(const api::ObjectVersion& object) {
  return fmt::format("{} {} in vault {}", api::TypeName(object.type), object.name, object.vault);
}

std::vector<std::string> Rotations(const Change& change) {
  std::vector<std::string> rotations;
  for (const api::ObjectVersion& object : change.after) {
    if (change.before == nullptr) {
      rotations.push_back(fmt::format("{} is at version {}", Title(object), object.version));
      continue;
    }
    const auto earlier = VersionsOfObject(*change.before, object);
    // The version that was active is no news as the previous one.
    const api::ObjectVersion* same_role = object.pinned ? nullptr : api::FindRole(*change.before, object);
    const bool moved = object.track == api::Track::kActive && same_role != nullptr && *same_role != object;
    if (earlier.empty() || (!moved && HasVersion(*change.before, object))) continue;
    if (object.track == api::Track::kPrevious) {
      rotations.push_back(fmt::format("{} has the previous version {}", Title(object), object.version));
      continue;
    }
    rotations.push_back(fmt::format("{} went from version {} to {}", Title(object),
                                    (moved ? *same_role : earlier.front()).version, object.version));
  }
  return rotations;
}

// What happened in the vault to the objects that are read no more.
std::vector<std::string> Departures(const Change& change) {
  std::vector<std::string> departures;
  if (change.before == nullptr) return departures;
  for (const api::ObjectVersion& object : *change.before) {
    if (object.track == api::Track::kPrevious && !change.spec_changed &&
        api::FindRole(change.after, object) == nullptr) {
      departures.push_back(Title(object) + " has no previous version any more");
      continue;
    }
    if (!VersionsOfObject(change.after, object).empty()) continue;
    const auto absence = change.absences.find(object.name);
    if (absence != change.absences.end()) {
      departures.push_back(fmt::format("{} {}", Title(object), absence->second));
    } else if (!change.spec_changed) {
      departures.push_back(Title(object) + " does not exist");
    }
  }
  return departures;
}

}  // namespace

std::span<const api::ObjectVersion> VersionsOfObject(const api::Versions& versions,
                                                     const api::ObjectVersion& object) {
  return std::ranges::equal_range(versions, ObjectOf(object), {}, ObjectOf);
}

bool HasVersion(const api::Versions& versions, const api::ObjectVersion& object) {
  return std::ranges::count(VersionsOfObject(versions, object), object.version,
                            &api::ObjectVersion::version) > 0;
}

void LogNotice(const Notice& notice, const std::string& target) {
  Log(notice.warning ? LogLevel::kWarning : LogLevel::kInfo, "delivered",
      {{"target", target}, {"reason", notice.reason}, {"detail", notice.message}});
}

std::vector<std::string> KeysMissing(const api::NamedBytes& before, const api::NamedBytes& after) {
  std::vector<std::string> keys;
  for (const auto& [key, value] : before) {
    if (!after.contains(key)) keys.push_back(key);
  }
  return keys;
}

std::vector<Notice> Describe(const Change& change) {
  std::vector<Notice> notices;
  const std::vector<std::string> rotations = Rotations(change);
  for (std::string& group : InGroups(rotations, "; ")) notices.push_back({false, kRotated, std::move(group)});
  if (change.removed_keys.empty()) return notices;

  const std::vector<std::string> departures = Departures(change);
  const bool by_edit = departures.empty() && rotations.empty() && change.spec_changed;
  const std::string cause = !departures.empty()   ? Abbreviate(Join(departures, "; "), kCauseBytes)
                            : rotations.empty()   ? "the spec does not give them"
                            : change.spec_changed ? "the new version or the edited spec does not give them"
                                                  : "the new version does not hold them";
  for (const std::string& group : InGroups(change.removed_keys, ", ")) {
    notices.push_back({!by_edit, kKeysRemoved, fmt::format("removed the keys {}, because {}", group, cause)});
  }
  return notices;
}

}  // namespace kvsync::gate
