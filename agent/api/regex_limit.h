#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "api/field.h"

namespace kvsync::api {

// Checks the regular expressions that a user wrote in one resource, and bounds their size together. They are
// compiled on the engine thread, and one as short as \pL{400} takes most of a second.
class RegexLimit {
 public:
  // Says what is wrong with the expression, if anything.
  std::optional<std::string> Fault(const std::string& pattern);
  Result<> Check(const Field& field);
  // Once this is true, later expressions pass unchecked, and must not be compiled.
  bool exceeded() const { return left_ < 0; }

 private:
  // In RE2's instructions. An ordinary expression has a few dozen, and compiling all of these takes about 0.1
  // s.
  int64_t left_ = 150'000;
};

}  // namespace kvsync::api
