#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "sync/judge.h"

// What a write does to the data that a Secret has.
namespace kvsync::sync {

// Asks the gate whether the desired data may replace the Secret's. `surplus` is the keys that would go.
Result<> CheckReplacement(const Case& facts, const std::set<std::string, std::less<>>& surplus);

// What has been written since somebody last asked.
struct Replaced {
  // Adds one write. `before` is null if that made the Secret.
  void Add(const kube::Subject& owner, const Desired& desired, const Value& before, const Value& after);

  std::shared_ptr<const api::Versions> versions;  // that the Secret had; null if it recorded none
  std::vector<std::string> removed_keys;
  bool changed_values = false;
};

}  // namespace kvsync::sync
