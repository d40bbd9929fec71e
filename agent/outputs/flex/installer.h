#pragma once

#include <cstdint>
#include <string>

#include "base/result.h"

namespace kvsync::outputs {

// What to do about a driver of the same name that is not kvsync's.
enum class OtherDriver : uint8_t { kKeep, kReplace };

// Copies the host program to PLUGIN_DIR/azure~kv/kv in one step, unless it is there already. Another's
// program gives TargetConflict, or is set aside beside it. Blocks. Call it before ServeFlex, so that
// the kubelet never finds the driver's directory without the program.
Result<> InstallFlexDriver(const std::string& program, const std::string& plugin_dir,
                           OtherDriver other = OtherDriver::kKeep);

// Puts back, in one step, the program that was set aside. With none, kvsync's stays, since the kubelet needs
// a driver to unmount volumes. Blocks.
Result<> RestoreFlexDriver(const std::string& plugin_dir);

}  // namespace kvsync::outputs
