#include "outputs/files/tree.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <climits>

#include "base/json.h"
#include "base/text.h"
#include "outputs/files/entries.h"

namespace kvsync::outputs {
namespace {

constexpr size_t kMaxPathBytes = 1024;
constexpr size_t kMaxPathParts = 16;
constexpr uint32_t kDirectoryMode = 0755;

Failure BadPath(std::string_view path, std::string_view fault) {
  return Fail(Reason::kTargetRejected, Next::kStop, "the file name {} {}; change its key or alias",
              ToJson(Abbreviate(path, 120)), fault);
}

Result<std::vector<std::string_view>> PathParts(std::string_view path) {
  if (path.empty()) return BadPath(path, "is empty");
  if (path.starts_with('/')) return BadPath(path, "is not relative");
  if (path.find('\0') != std::string_view::npos) return BadPath(path, "holds a zero byte");
  if (path.size() > kMaxPathBytes) return BadPath(path, fmt::format("is over {} bytes long", kMaxPathBytes));

  std::vector<std::string_view> parts = Split(path, '/');
  if (parts.back().empty() || parts.back() == ".") return BadPath(path, "names a directory");
  std::erase_if(parts, [](std::string_view part) { return part.empty() || part == "."; });
  if (parts.size() > kMaxPathParts) return BadPath(path, fmt::format("has over {} parts", kMaxPathParts));
  for (const std::string_view part : parts) {
    if (part == "..") return BadPath(path, "has the part \"..\"");
    if (part.size() > NAME_MAX) return BadPath(path, fmt::format("has a part over {} bytes long", NAME_MAX));
  }
  if (parts.front().starts_with("..")) return BadPath(path, "starts with \"..\", which is reserved");
  return parts;
}

}  // namespace

Result<Tree> Tree::From(const api::Files& files, std::optional<uint32_t> group, bool exact_modes) {
  Tree tree;
  tree.group_ = group;
  for (const auto& [path, file] : files) {
    const auto mode =
        static_cast<uint16_t>((file.mode & ACCESSPERMS) | (group && !exact_modes ? S_IRGRP : 0));
    KVSYNC_TRY(tree.Add(path, {file.content, mode}));
    if (tree.bytes_ > kMaxVolumeBytes || tree.names_ > kMaxVolumeNames) {
      return Fail(
          Reason::kTargetRejected, Next::kStop,
          "a volume holds at most {} MiB in {} files and directories; split the objects between volumes",
          kMaxVolumeBytes >> 20, kMaxVolumeNames);
    }
  }
  return tree;
}

Result<> Tree::Add(const std::string& path, api::File file) {
  const auto parts = KVSYNC_UNWRAP(PathParts(path));
  Node* node = &root_;
  for (const std::string_view part : parts) {
    if (node->file) return BadPath(path, "lies inside another file");
    const auto [child, added] = node->children.try_emplace(std::string(part));
    if (added) ++names_;
    node = &child->second;
  }
  if (node->file || !node->children.empty()) return BadPath(path, "is taken by another file or directory");
  bytes_ += file.content.size();
  node->file = std::move(file);
  return {};
}

std::vector<std::string> Tree::TopNames() const {
  std::vector<std::string> names;
  names.reserve(root_.children.size());
  for (const auto& [name, node] : root_.children) names.push_back(name);
  return names;
}

Result<> Tree::WriteTo(const Fd& dir) const { return Write(dir, root_); }

Result<> Tree::Write(const Fd& dir, const Node& node) const {
  for (const auto& [name, child] : node.children) {
    if (child.file) {
      KVSYNC_TRY(WriteFile(dir, name, *child.file));
      continue;
    }
    if (mkdirat(dir.get(), name.c_str(), S_IRWXU) != 0) return SystemFailure("make the directory", name);
    const Fd inner = OpenDirectory(dir, name);
    if (!inner) return SystemFailure("open", name);
    KVSYNC_TRY(Write(inner, child));
  }
  return Seal(dir, "a directory", kDirectoryMode);
}

Result<> Tree::WriteFile(const Fd& dir, const std::string& name, const api::File& file) const {
  const Fd fd(openat(dir.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!fd) return SystemFailure("create", name);
  for (std::string_view rest = file.content.Reveal(); !rest.empty();) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(fd.get(), rest.data(), rest.size()));
    if (written < 0) return SystemFailure("write", name);
    rest.remove_prefix(written);
  }
  return Seal(fd, name, file.mode);
}

// The mode comes last, so that nobody else can open what is unfinished.
Result<> Tree::Seal(const Fd& fd, const std::string& name, uint32_t mode) const {
  if (group_ && fchown(fd.get(), -1, *group_) != 0) return SystemFailure("set the group of", name);
  if (fchmod(fd.get(), mode) != 0) return SystemFailure("set the mode of", name);
  if (fsync(fd.get()) != 0) return SystemFailure("write", name);
  return {};
}

bool Tree::Matches(const Fd& dir) const { return Matches(dir, root_); }

bool Tree::Matches(const Fd& dir, const Node& node) const {
  const auto names = ListNames(dir);
  if (!names || names->size() != node.children.size()) return false;
  return std::ranges::all_of(node.children, [&](const auto& entry) {
    const auto& [name, child] = entry;
    if (!child.file) return Matches(OpenDirectory(dir, name), child);
    struct stat status {};
    return ReadEntry(dir, name, child.file->content.size(), status) == child.file->content &&
           status.st_mode == (S_IFREG | mode_t{child.file->mode}) && (!group_ || status.st_gid == *group_);
  });
}

bool Tree::FitsIn(const Fd& dir) const {
  struct statvfs space {};
  if (fstatvfs(dir.get(), &space) != 0) return true;
  // Each name may cost a block, and a link beside it. Some file systems do not count inodes.
  const size_t names = 2 * (names_ + 1);
  return space.f_bavail * space.f_frsize >= bytes_ + names * space.f_frsize &&
         (space.f_files == 0 || space.f_favail >= names);
}

}  // namespace kvsync::outputs
