#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.h"
#include "base/result.h"
#include "outputs/backend.h"

namespace kvsync::outputs {

// Where the kubelet puts one kind of volume, below its pods directory. A `*` stands for one name.
inline constexpr std::string_view kCsiVolumes = "*/volumes/kubernetes.io~csi/*/mount";
inline constexpr std::string_view kFlexVolumes = "*/volumes/azure~kv/*";

// The directory of one pod's volume, and the tmpfs on it. No link below the pods directory is followed.
class PodVolume {
 public:
  // Refuses a path that does not have that shape. Touches no file.
  static Result<PodVolume> Parse(const std::string& kubelet_dir, std::string_view shape,
                                 const std::string& path);

  const std::string& pod_uid() const { return parts_.front(); }

  // The root of the tmpfs; false if none is mounted there.
  Fd OpenTmpfs() const;

  // Has `fill` write to a new tmpfs that is attached nowhere, and then mounts it. So the volume is never an
  // empty mount point, and after a failure or a crash the kernel discards what was written. Its files can be
  // run only if it is `executable`.
  Result<> Mount(const std::function<Result<>(const Fd& root)>& fill, bool executable = false) const;

  // Unmounts and deletes whatever is there.
  Result<> Remove() const;

 private:
  // Leaves errno set on failure.
  Fd OpenParent() const;

  std::string path_;
  std::string pods_dir_;
  std::vector<std::string> parts_;
};

// A backend that touches only the kubelet's own targets of one shape.
class PodVolumeBackend : public MountBackend {
 public:
  PodVolumeBackend(std::string kubelet_dir, std::string_view shape)
      : kubelet_dir_(std::move(kubelet_dir)), shape_(shape) {}

  Result<> Remove(const std::string& path) const override { return KVSYNC_UNWRAP(Parse(path)).Remove(); }

 protected:
  Result<PodVolume> Parse(const std::string& path) const {
    return PodVolume::Parse(kubelet_dir_, shape_, path);
  }
  // False if the path is not a volume's, or no tmpfs is mounted there.
  Fd OpenTmpfs(const std::string& path) const {
    return Parse(path).map(&PodVolume::OpenTmpfs).value_or(Fd());
  }

 private:
  const std::string kubelet_dir_;
  const std::string_view shape_;
};

}  // namespace kvsync::outputs
