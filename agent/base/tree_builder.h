#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "base/value.h"

namespace kvsync {

// An InvalidValue whose place is that line, and that column if one is given. Both count from 1.
Failure InvalidAt(size_t line, std::string_view problem, size_t column = 0);

// Assembles a Value from a parser's events, with the checks that JSON and YAML share.
class TreeBuilder {
 public:
  static constexpr size_t kMaxDepth = 64;

  // Starts an array or object.
  Result<> Open(Value container);
  // Takes the innermost container out, for the caller to Place.
  Result<Value> Close();

  // Whether the innermost container is an object that waits for its next member's name.
  bool ExpectsName() const;
  void Name(std::string name, uint32_t line);
  void Place(Value value);

  size_t depth() const { return open_.size(); }
  Value TakeRoot() { return std::move(root_); }

 private:
  struct Frame {
    Value container;
    std::string name;
    uint32_t name_line = 0;  // 0 while no name is waiting for its value
  };

  std::vector<Frame> open_;
  Value root_;
};

}  // namespace kvsync
