#include <cerrno>

#include "outputs/backends.h"
#include "outputs/files/atomic_layout.h"
#include "outputs/files/entries.h"

namespace kvsync::outputs {
namespace {

// Keeps the atomic layout in an ordinary directory, and refuses one that holds other files.
class DirectoryBackend final : public MountBackend {
 public:
  bool rotates() const override { return true; }

  bool IsFilled(const std::string& path) const override { return HasLayout(OpenPath(path)); }
  api::NamedBytes Read(const std::string& path) const override { return ReadLayout(OpenPath(path)); }

  Result<> Write(const Target& target, const api::Files& files) const override {
    const auto tree = KVSYNC_UNWRAP(Tree::From(files, target.group));
    const auto dir = KVSYNC_UNWRAP(MakePath(target.path));
    return Within(target.path, WriteLayout(dir, tree, Foreign::kRefuse));
  }

  Result<> Remove(const std::string& path) const override {
    const Fd dir = OpenPath(path);
    if (!dir && errno == ENOENT) return {};
    if (!dir) return SystemFailure("open", path);
    return RemoveLayout(dir);
  }
};

}  // namespace

std::unique_ptr<MountBackend> MakeDirectoryBackend(const NodeOptions& /*options*/) {
  return std::make_unique<DirectoryBackend>();
}

}  // namespace kvsync::outputs
