#pragma once

#include "api/bundle.h"
#include "base/descriptor.h"

namespace kvsync::outputs {

// The content of every file below the directory, by relative path. It follows no link, and gives nothing if a
// file cannot be read or there is more than a volume may hold.
api::NamedBytes ReadTree(const Fd& dir);

}  // namespace kvsync::outputs
