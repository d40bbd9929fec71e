#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "api/bundle.h"

namespace kvsync::gate {

// The key that a Secret's type is about, and whether a program could use it.
struct TypedContent {
  std::string_view key;
  std::string fault;      // empty if it is usable; names the key and the rule, never the value
  bool declared = false;  // the keys are there, and the type asks for them
};

// Judges the content that `type` asks for, and any other that the keys' names suggest, since pods read
// tls.crt and tls.key from Opaque Secrets and volumes too.
std::vector<TypedContent> JudgeTyped(std::string_view type, const api::NamedBytes& data);

}  // namespace kvsync::gate
