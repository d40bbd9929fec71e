#pragma once

#include <vector>

#include "inputs/volume/parameters.h"

namespace kvsync::inputs {

// The `objects` parameter of a class: YAML whose `array` holds mappings, or strings that hold one each.
Result<std::vector<api::Entry>> DecodeObjects(const Parameter& objects);

}  // namespace kvsync::inputs
