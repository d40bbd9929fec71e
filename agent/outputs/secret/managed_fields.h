#pragma once

#include <set>
#include <string>

#include "base/value.h"

namespace kvsync::outputs {

using Keys = std::set<std::string, std::less<>>;

enum class Section : uint8_t { kData, kLabels, kAnnotations };

inline const Value& Members(const Value& secret, Section section) {
  if (section == Section::kData) return secret["data"];
  return secret["metadata"][section == Section::kLabels ? "labels" : "annotations"];
}

// The keys of a section that belong to those entries of managedFields which `takes` accepts.
template <typename Predicate>
Keys ManagedKeys(const Value& secret, Section section, Predicate takes) {
  Keys keys;
  for (const Value& entry : secret["metadata"]["managedFields"].children()) {
    if (!takes(entry["manager"].text(), entry["operation"].text())) continue;
    const Value& fields = entry["fieldsV1"];
    const Value& owned =
        section == Section::kData
            ? fields["f:data"]
            : fields["f:metadata"][section == Section::kLabels ? "f:labels" : "f:annotations"];
    for (const Value& field : owned.children()) {
      if (field.name().starts_with("f:")) keys.insert(field.name().substr(2));
    }
  }
  return keys;
}

inline Keys KeysOf(const Value& secret, Section section, const std::string& manager) {
  return ManagedKeys(secret, section,
                     [&](const std::string& name, const std::string&) { return name == manager; });
}

}  // namespace kvsync::outputs
