#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/label_selector.h"
#include "api/secret_spec.h"
#include "outputs/secret/namespaces.h"

namespace kvsync::outputs {

// Which Secrets a resource or a class asks for, and on what terms. It is read without judging the rest of the
// spec, so a mistake elsewhere in it changes nobody's ownership.
struct DeclaredTarget {
  static DeclaredTarget Of(const Value& resource);

  // Whether the resource would write this Secret, given that it may write to that namespace. A namespace that
  // is not known counts as selected.
  bool Includes(const kube::Name& secret, const Namespaces& namespaces) const;

  std::vector<std::string>
      names;  // as Target::Id gives them; none with policy None, and several only for a class
  api::Policy policy = api::Policy::kOwn;
  bool retain = false;
  bool config_map = false;
  std::optional<api::LabelSelector> selector;  // of a cluster resource, if valid
};

}  // namespace kvsync::outputs
