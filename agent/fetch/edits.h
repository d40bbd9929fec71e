#pragma once

#include <cstdint>

#include "api/secret_spec.h"

namespace kvsync::fetch {

// What has become of an entry since the last delivery. It decides how much of that delivery a replay repeats.
enum class Edit : uint8_t {
  kNone,     // replay the same versions, and nothing that was absent
  kUnknown,  // replay the objects that were delivered, and read the latest of any others
  kChanged,  // read the latest versions
};

// `entry` is one of `now`'s. `before` is the spec that was delivered, or null if it is not known.
Edit EditOf(const api::Entry& entry, const api::SecretSpec& now, const api::SecretSpec* before);

}  // namespace kvsync::fetch
