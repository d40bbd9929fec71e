#pragma once

#include <vector>

#include "inputs/volume/layout.h"

namespace kvsync::inputs {

// The `objects` parameter of a class: YAML whose `array` holds mappings, or strings that hold one each.
Result<std::vector<Item>> DecodeObjects(const Parameter& objects);

}  // namespace kvsync::inputs
