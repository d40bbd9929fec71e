#pragma once

#include "kube/kinds.h"

namespace kvsync::sync {

// What a user has asked of a resource. Its status answers one of these.
struct Ask {
  static Ask Of(const Value& resource) {
    const Value& metadata = resource["metadata"];
    return {metadata["generation"].AsInt().value_or(0), metadata["annotations"]["kvsync.io/refresh"].text()};
  }
  bool operator==(const Ask&) const = default;

  int64_t generation = -1;
  std::string refresh;
};

}  // namespace kvsync::sync
