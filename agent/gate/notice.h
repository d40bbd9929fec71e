#pragma once

#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "api/bundle.h"
#include "api/plan.h"
#include "base/value.h"

namespace kvsync::gate {

inline constexpr std::string_view kRotated = "Rotated";
inline constexpr std::string_view kKeysRemoved = "KeysRemoved";
inline constexpr std::string_view kContentLeftOut = "ContentLeftOut";
inline constexpr std::string_view kUnusableValue = "UnusableValue";
inline constexpr std::string_view kOutsideValidity = "OutsideValidity";

// What people should know of a delivery that succeeded. It becomes an Event, or a line on standard error.
struct Notice {
  bool operator==(const Notice&) const = default;

  bool warning = false;
  std::string_view reason;  // one of the constants above
  std::string message;
};

// Writes the notice to the log. `target` is the path of the volume.
void LogNotice(const Notice& notice, const std::string& target);

inline auto ObjectOf(const api::ObjectVersion& id) { return std::tie(id.vault, id.type, id.name); }
// Gives the versions of the same vault object, whatever version `object` itself names.
std::span<const api::ObjectVersion> VersionsOfObject(const api::Versions& versions,
                                                     const api::ObjectVersion& object);
bool HasVersion(const api::Versions& versions, const api::ObjectVersion& object);

// The keys of `before` that `after` lacks.
std::vector<std::string> KeysMissing(const api::NamedBytes& before, const api::NamedBytes& after);

// What the writes to a destination have replaced since the last delivery was reported.
struct Replaced {
  std::shared_ptr<const api::Versions> versions;  // the earlier versions; null if none were recorded
  std::vector<std::string> removed_keys;
  bool changed_values = false;
  std::vector<std::string>
      changed_keys;  // added, removed or given other values; only a Secret's writer lists them
};

// What one delivery did to the data before it.
struct Change {
  const api::Versions* before = nullptr;  // null if unknown
  const api::Versions& after;
  std::vector<std::string> removed_keys;
  // Why `find` let go of secrets, by their names: "is disabled", for example.
  StringMap absences;
  bool spec_changed = false;
};

// Names each object that has another version and each key that went, in as many notices as that takes.
std::vector<Notice> Describe(const Change& change);

}  // namespace kvsync::gate
