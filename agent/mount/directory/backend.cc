#include "mount/directory/backend.h"

#include <cerrno>

#include "mount/files/atomic_layout.h"
#include "mount/files/entries.h"

namespace kvsync::mount {
namespace {

class DirectoryBackend final : public MountBackend {
 public:
  std::string_view name() const override { return "directory"; }
  bool rotates() const override { return true; }

  bool IsFilled(const std::string& path) const override { return HasLayout(OpenPath(path)); }
  api::NamedBytes Read(const std::string& path) const override { return ReadLayout(OpenPath(path)); }

  Result<> Write(const Target& target, const api::Files& files) const override {
    const auto tree = Tree::From(files, target.group);
    KVSYNC_TRY(tree);
    const auto dir = MakePath(target.path);
    KVSYNC_TRY(dir);
    return WriteLayout(*dir, *tree, Foreign::kRefuse).map_error([&target](const Error& error) {
      return error.Within(target.path);
    });
  }

  Result<> Remove(const std::string& path) const override {
    const Fd dir = OpenPath(path);
    if (!dir && errno == ENOENT) return {};
    if (!dir) return SystemFailure("open", path);
    return RemoveLayout(dir);
  }
};

}  // namespace

std::unique_ptr<MountBackend> MakeDirectoryBackend() { return std::make_unique<DirectoryBackend>(); }

}  // namespace kvsync::mount
