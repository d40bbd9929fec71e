#include "outputs/files/entries.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <filesystem>
#include <memory>
#include <system_error>

namespace kvsync::outputs {
namespace {

constexpr int kDirectoryFlags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
constexpr int kMaxRemovalDepth = 64;

Result<> RemoveAtDepth(const Fd& dir, const std::string& name, int depth) {
  if (unlinkat(dir.get(), name.c_str(), 0) == 0 || errno == ENOENT) return {};
  if (errno != EISDIR) return SystemFailure("remove", name);
  if (unlinkat(dir.get(), name.c_str(), AT_REMOVEDIR) == 0) return {};
  // A mount point gives EBUSY, whatever it holds.
  if (errno != ENOTEMPTY || depth == kMaxRemovalDepth) return SystemFailure("remove", name);

  const Fd inner = OpenDirectory(dir, name);
  if (!inner) return SystemFailure("open", name);
  const auto children = KVSYNC_UNWRAP(ListNames(inner));
  for (const std::string& child : children) KVSYNC_TRY(RemoveAtDepth(inner, child, depth + 1));
  if (unlinkat(dir.get(), name.c_str(), AT_REMOVEDIR) != 0) return SystemFailure("remove", name);
  return {};
}

}  // namespace

Failure SystemFailure(std::string_view action, std::string_view name) {
  const std::string cause = std::generic_category().message(errno);
  return Fail(Reason::kTargetRejected, Next::kRetry, "cannot {} {}: {}", action, name, cause);
}

Fd OpenPath(const std::string& path) { return Fd(open(path.c_str(), kDirectoryFlags)); }

Fd OpenDirectory(const Fd& dir, const std::string& name) {
  return Fd(openat(dir.get(), name.c_str(), kDirectoryFlags | O_NOFOLLOW));
}

Result<Fd> MakePath(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  errno = error.value();
  if (error) return SystemFailure("make the directory", path);
  Fd dir = OpenPath(path);
  if (!dir) return SystemFailure("open", path);
  return dir;
}

Result<std::vector<std::string>> ListNames(const Fd& dir) {
  Fd own = OpenDirectory(dir, ".");
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(own ? fdopendir(own.get()) : nullptr, closedir);
  if (!stream) return SystemFailure("list", "a directory");
  own.Release();

  std::vector<std::string> names;
  while (true) {
    errno = 0;
    const dirent* entry = readdir(stream.get());
    if (entry == nullptr) break;
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  if (errno != 0) return SystemFailure("list", "a directory");
  std::ranges::sort(names);
  return names;
}

bool Exists(const Fd& dir, const std::string& name) {
  struct stat status {};
  return fstatat(dir.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0;
}

std::optional<SecretBytes> ReadEntry(const Fd& dir, const std::string& name, size_t limit,
                                     struct stat& status) {
  // Without O_NONBLOCK, a pipe in the file's place would hold a worker for ever.
  const Fd fd(openat(dir.get(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  if (fstat(fd.get(), &status) != 0 || !S_ISREG(status.st_mode) || std::cmp_greater(status.st_size, limit))
    return std::nullopt;
  std::string content(status.st_size, '\0');
  const bool whole = read(fd.get(), content.data(), content.size()) == status.st_size;
  const SecretBytes bytes(std::move(content));
  return whole ? std::optional(bytes) : std::nullopt;
}

std::string ReadLink(const Fd& dir, const std::string& name) {
  std::array<char, PATH_MAX> text{};
  const ssize_t size = readlinkat(dir.get(), name.c_str(), text.data(), text.size());
  return {text.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

Result<> Rename(const Fd& dir, const std::string& from, const std::string& to) {
  if (renameat(dir.get(), from.c_str(), dir.get(), to.c_str()) != 0) return SystemFailure("replace", to);
  return {};
}

Result<> RemoveEntry(const Fd& dir, const std::string& name) { return RemoveAtDepth(dir, name, 0); }

}  // namespace kvsync::outputs
