#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "api/files.h"
#include "base/descriptor.h"
#include "base/result.h"

namespace kvsync::outputs {

inline constexpr size_t kMaxVolumeBytes = size_t{16} << 20;
inline constexpr size_t kMaxVolumeNames = 4096;  // files and directories

// A set of files whose paths and size are fit for a volume.
class Tree {
 public:
  // With a group, everything belongs to it. It may then read every file, unless `exact_modes` is set.
  static Result<Tree> From(const api::Files& files, std::optional<uint32_t> group, bool exact_modes = false);

  std::vector<std::string> TopNames() const;

  // Creates the files in a directory that has none of those names.
  Result<> WriteTo(const Fd& dir) const;
  // Whether the directory holds exactly what WriteTo would put in an empty one.
  bool Matches(const Fd& dir) const;
  // Whether the directory's file system has room for it.
  bool FitsIn(const Fd& dir) const;

 private:
  struct Node {
    std::optional<api::File> file;  // else a directory
    std::map<std::string, Node> children;
  };

  Result<> Add(const std::string& path, api::File file);
  Result<> Write(const Fd& dir, const Node& node) const;
  Result<> WriteFile(const Fd& dir, const std::string& name, const api::File& file) const;
  Result<> Seal(const Fd& fd, const std::string& name, uint32_t mode) const;
  bool Matches(const Fd& dir, const Node& node) const;

  Node root_;
  std::optional<uint32_t> group_;
  size_t bytes_ = 0;
  size_t names_ = 0;
};

}  // namespace kvsync::outputs
