#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/secret_spec.h"
#include "base/result.h"
#include "base/secret_bytes.h"
#include "render/rewrite.h"

namespace kvsync::render {

// The most that a resource's entries and templates may produce together, replaced keys included.
inline constexpr size_t kMaxRenderedBytes = size_t{4} << 20;

// One of the values that an entry yields, before key rules.
struct Member {
  std::string name;
  SecretBytes value;
  // How messages refer to it. A name taken from a value may itself be secret, so messages never use `name`.
  std::string origin;
};

Result<SecretBytes> Decode(api::Decode decode, const SecretBytes& value);

// Applies the entry's `property`, then its `decode`. Gives nothing if an optional entry's property is absent.
Result<std::optional<SecretBytes>> SelectValue(const api::Entry& entry, const SecretBytes& value,
                                               RewriteLimit& limit);

// Splits the value of an `extract` entry, or its `property`, into decoded members.
Result<std::vector<Member>> Extract(const api::Entry& entry, const SecretBytes& value, RewriteLimit& limit);

}  // namespace kvsync::render
