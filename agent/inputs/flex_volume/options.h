#pragma once

#include <vector>

#include "inputs/volume/layout.h"

namespace kvsync::inputs {

struct FlexOptions {
  api::VaultSpec vault;
  std::vector<Item> items;
};

// The step of FromFlexOptions that reads the options.
Result<FlexOptions> DecodeFlexOptions(const StringMap& options, const plan::Policy& policy);

}  // namespace kvsync::inputs
