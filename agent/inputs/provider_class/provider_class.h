#pragma once

#include <vector>

#include "inputs/volume/layout.h"

namespace kvsync::inputs {

struct ProviderClass {
  api::VaultSpec vault;
  std::vector<Item> items;
  Duration refresh_interval{};
};

// The step of FromProviderClass that reads the parameters.
Result<ProviderClass> DecodeProviderClass(const api::Field& provider_class, const StringMap& overrides,
                                          const plan::Policy& policy);

}  // namespace kvsync::inputs
