#pragma once

#include <string>
#include <vector>

#include "inputs/volume/contents.h"
#include "inputs/volume/parameters.h"
#include "inputs/volume/volume.h"

namespace kvsync::inputs {

inline constexpr size_t kMaxFiles = 1000;

// An object, and the file that it becomes. With a history, the path is a directory of files 0, 1 and so on.
struct Item {
  api::Entry entry;
  std::string path;
  Conversion conversion;
  uint16_t mode = api::kDefaultFileMode;
};

// A path that stays inside its volume, without empty and "." parts.
Result<std::string> DecodePath(const Parameter& alias);

// The paths that the item can yield.
std::vector<std::string> PathsOf(const Item& item);

// Refuses too many files, and a path that is both a file and a directory.
Result<> CheckPaths(const std::vector<Item>& items);

// Of two items with one path, the later wins.
Result<api::Recipe> MakeVolume(api::VaultSpec vault, std::vector<Item> items, Duration refresh_interval);

}  // namespace kvsync::inputs
