#pragma once

#include <algorithm>
#include <array>
#include <memory>

#include "outputs/backend.h"

namespace kvsync::outputs {

struct BackendRow {
  std::unique_ptr<MountBackend> Make(const NodeOptions& options) const {
    std::unique_ptr<MountBackend> backend = make(options);
    backend->name = name;
    return backend;
  }

  std::string_view name;  // the label in metrics
  std::unique_ptr<MountBackend> (*make)(const NodeOptions&);
};

// Each is defined by backend.cc in its folder.
std::unique_ptr<MountBackend> MakeCsiBackend(const NodeOptions& options);
std::unique_ptr<MountBackend> MakeFlexBackend(const NodeOptions& options);
std::unique_ptr<MountBackend> MakeDirectoryBackend(const NodeOptions& options);

// `kvsync mount` writes through this one.
inline constexpr BackendRow kDirectoryBackend{"directory", MakeDirectoryBackend};

// The node agent makes and serves each of these. Other programs use only the names, and so link none of them.
inline constexpr std::array kBackends{
    BackendRow{"flexvolume", MakeFlexBackend},
    BackendRow{"csi", MakeCsiBackend},
    kDirectoryBackend,
};

inline constexpr auto kBackendNames = []() consteval {
  std::array<std::string_view, kBackends.size()> names;
  std::ranges::transform(kBackends, names.begin(), &BackendRow::name);
  return names;
}
();

}  // namespace kvsync::outputs
