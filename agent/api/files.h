#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "api/bundle.h"

namespace kvsync::api {

inline constexpr uint16_t kDefaultFileMode = 0644;

struct File {
  bool operator==(const File&) const = default;

  SecretBytes content;
  uint16_t mode = kDefaultFileMode;
};

// The content of a volume, by relative path.
using Files = std::map<std::string, File, std::less<>>;

inline Files FilesOf(const Bundle& bundle) {
  Files files;
  for (const auto& [path, content] : bundle.data) {
    const auto mode = bundle.modes.find(path);
    files[path] = {content, mode == bundle.modes.end() ? kDefaultFileMode : mode->second};
  }
  return files;
}

}  // namespace kvsync::api
