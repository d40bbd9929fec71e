#pragma once

#include <string>
#include <string_view>

#include "api/bundle.h"

namespace kvsync::api {

// Why no process could have this key as a variable, such as "has a NUL byte"; empty if any could.
inline std::string_view VariableFault(std::string_view name, const SecretBytes& value) {
  // Linux's MAX_ARG_STRLEN, which covers "name=value" and a NUL.
  constexpr size_t kMaxVariableBytes = size_t{128} << 10;
  if (value.Reveal().find('\0') != std::string_view::npos) return "has a NUL byte";
  return name.size() + value.size() + 2 > kMaxVariableBytes ? "is over 128 KiB" : "";
}

}  // namespace kvsync::api
