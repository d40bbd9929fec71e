#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "api/secret_spec.h"
#include "base/result.h"

// What a spec alone tells of its keys, before anything is read. The faults that Validate finds are left to
// it.
namespace kvsync::render {

struct KnownKeys {
  std::set<std::string> names;
  bool complete = true;  // false if `extract` or `find` may add others
};

// The keys that its Secret can have.
KnownKeys KeysOf(const api::SecretSpec& spec);

// Whether a Secret of this type can do with these keys, whatever their values are.
Result<> CheckKeysSuitType(std::string_view type, const std::set<std::string>& keys);

// Fails, with the field's path, if a template or the Secret's type needs a key that no entry gives. Otherwise
// it returns a warning for each template that needs such a key only with some values.
Result<std::vector<Error>> CheckKeys(const api::SecretSpec& spec);

}  // namespace kvsync::render
