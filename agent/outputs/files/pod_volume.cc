#include "outputs/files/pod_volume.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "base/json.h"
#include "base/text.h"
#include "outputs/files/entries.h"
#include "outputs/files/tree.h"

namespace kvsync::outputs {
namespace {

// Room for two of the largest generations, with each file rounded up to a page. Only what is used costs
// memory.
constexpr size_t kTmpfsBytes = 6 * kMaxVolumeBytes;
constexpr size_t kTmpfsInodes = 6 * kMaxVolumeNames;

Failure MountFailure(std::string_view action, std::string_view path) {
  if (errno == EPERM || errno == EACCES) {
    return Fail(Reason::kTargetRejected, Next::kWait,
                "the node agent is not allowed to {} {}; run it as root in a privileged container", action,
                path);
  }
  if (errno == ENOSYS) {
    return Fail(Reason::kTargetRejected, Next::kWait, "cannot {} {}: the node needs Linux 5.2 or later",
                action, path);
  }
  return SystemFailure(action, path);
}

Result<Fd> MakeDetachedTmpfs(std::string_view path, bool executable) {
  const Fd context(fsopen("tmpfs", FSOPEN_CLOEXEC));
  const auto set = [&context](const char* key, const std::string& value) {
    return fsconfig(context.get(), FSCONFIG_SET_STRING, key, value.c_str(), 0) == 0;
  };
  // Linux refuses this option before 6.4, and in a user namespace. The context stays usable.
  if (context) fsconfig(context.get(), FSCONFIG_SET_FLAG, "noswap", nullptr, 0);
  if (!context || !set("source", "tmpfs") || !set("mode", "0755") ||
      !set("size", std::to_string(kTmpfsBytes)) || !set("nr_inodes", std::to_string(kTmpfsInodes)) ||
      fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) != 0) {
    return MountFailure("mount", path);
  }
  Fd tmpfs(fsmount(context.get(), FSMOUNT_CLOEXEC,
                   MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV | (executable ? 0 : MOUNT_ATTR_NOEXEC)));
  if (!tmpfs) return MountFailure("mount", path);
  return tmpfs;
}

bool Fits(std::string_view shape, std::string_view name) {
  if (shape != "*") return name == shape;
  return !name.empty() && name != "." && name != ".." && name.find('\0') == std::string_view::npos;
}

}  // namespace

Result<PodVolume> PodVolume::Parse(const std::string& kubelet_dir, std::string_view shape,
                                   const std::string& path) {
  PodVolume volume;
  volume.path_ = path;
  volume.pods_dir_ = (std::filesystem::path(kubelet_dir) / "pods/").lexically_normal();
  if (path.starts_with(volume.pods_dir_)) {
    const std::string below = path.substr(volume.pods_dir_.size());
    const auto parts = Split(below, '/');
    volume.parts_ = {parts.begin(), parts.end()};
  }
  if (std::ranges::equal(Split(shape, '/'), volume.parts_, Fits)) return volume;
  return Fail(
      Reason::kTargetRejected, Next::kStop,
      "the target {} is not of the form {}{}; check that --kubelet-dir is the kubelet's own directory",
      ToJson(Abbreviate(path, 400)), volume.pods_dir_, shape);
}

Fd PodVolume::OpenParent() const {
  Fd dir = OpenPath(pods_dir_);
  for (size_t i = 0; dir && i + 1 < parts_.size(); ++i) dir = OpenDirectory(dir, parts_[i]);
  return dir;
}

Fd PodVolume::OpenTmpfs() const {
  const Fd parent = OpenParent();
  Fd root = OpenDirectory(parent, parts_.back());
  struct stat outer {};
  struct stat inner {};
  struct statfs system {};
  const bool mounted = fstat(parent.get(), &outer) == 0 && fstat(root.get(), &inner) == 0 &&
                       outer.st_dev != inner.st_dev && fstatfs(root.get(), &system) == 0 &&
                       system.f_type == TMPFS_MAGIC;
  return mounted ? std::move(root) : Fd();
}

Result<> PodVolume::Mount(const std::function<Result<>(const Fd& root)>& fill, bool executable) const {
  const Fd parent = OpenParent();
  if (!parent) return SystemFailure("open the directory that holds", path_);
  const auto tmpfs = KVSYNC_UNWRAP(MakeDetachedTmpfs(path_, executable));
  const Fd root = OpenDirectory(tmpfs, ".");
  if (!root) return SystemFailure("open the tmpfs for", path_);
  KVSYNC_TRY(fill(root));

  const std::string& name = parts_.back();
  const bool made = mkdirat(parent.get(), name.c_str(), 0750) == 0;
  if (!made && errno != EEXIST) return SystemFailure("make the directory", path_);
  const Fd target = OpenDirectory(parent, name);
  if (!target) return SystemFailure("open", path_);
  if (move_mount(tmpfs.get(), "", target.get(), "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) == 0) {
    return {};
  }
  Failure failure = MountFailure("mount", path_);
  if (made) unlinkat(parent.get(), name.c_str(), AT_REMOVEDIR);
  return failure;
}

Result<> PodVolume::Remove() const {
  const Fd parent = OpenParent();
  if (!parent && errno == ENOENT) return {};
  if (!parent) return SystemFailure("open the directory that holds", path_);
  const std::string& name = parts_.back();
  // Mounts may be stacked. Detaching works even while some process on the node has a file open.
  while (unlinkat(parent.get(), name.c_str(), AT_REMOVEDIR) != 0 && errno == EBUSY) {
    if (umount2(parent.PathTo(name).c_str(), MNT_DETACH | UMOUNT_NOFOLLOW) != 0) {
      return MountFailure("unmount", path_);
    }
  }
  return RemoveEntry(parent, name);
}

}  // namespace kvsync::outputs
