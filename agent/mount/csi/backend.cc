#include "mount/csi/backend.h"

#include "mount/files/atomic_layout.h"
#include "mount/files/pod_volume.h"

namespace kvsync::mount {
namespace {

class CsiBackend final : public MountBackend {
 public:
  explicit CsiBackend(std::string kubelet_dir) : kubelet_dir_(std::move(kubelet_dir)) {}

  std::string_view name() const override { return "csi"; }
  bool rotates() const override { return true; }

  bool IsFilled(const std::string& path) const override {
    const auto volume = Parse(path);
    return volume && HasLayout(volume->OpenTmpfs());
  }

  api::NamedBytes Read(const std::string& path) const override {
    const auto volume = Parse(path);
    return volume ? ReadLayout(volume->OpenTmpfs()) : api::NamedBytes();
  }

  Result<> Write(const Target& target, const api::Files& files) const override {
    const auto volume = Parse(target.path);
    KVSYNC_TRY(volume);
    const auto tree = Tree::From(files, target.group, target.exact_modes);
    KVSYNC_TRY(tree);
    const auto fill = [&tree](const Fd& root) { return WriteLayout(root, *tree, Foreign::kReplace); };
    // A tmpfs that is there stays, whatever it holds: running containers would not see a new one.
    const Fd root = volume->OpenTmpfs();
    return root ? fill(root) : volume->Mount(fill);
  }

  Result<> Remove(const std::string& path) const override {
    return Parse(path).and_then([](const PodVolume& volume) { return volume.Remove(); });
  }

 private:
  Result<PodVolume> Parse(const std::string& path) const {
    return PodVolume::Parse(kubelet_dir_, kCsiVolumes, path);
  }

  const std::string kubelet_dir_;
};

}  // namespace

std::unique_ptr<MountBackend> MakeCsiBackend(const std::string& kubelet_dir) {
  return std::make_unique<CsiBackend>(kubelet_dir);
}

}  // namespace kvsync::mount
