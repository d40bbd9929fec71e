#include "api/label_selector.h"

#include <algorithm>

namespace kvsync::api {

bool LabelSelector::Matches(const StringMap& labels) const {
  return std::ranges::all_of(requirements, [&labels](const Requirement& requirement) {
    const auto label = labels.find(requirement.key);
    const auto& values = requirement.values;
    const bool present =
        label != labels.end() && (values.empty() || std::ranges::find(values, label->second) != values.end());
    return present != requirement.negated;
  });
}

}  // namespace kvsync::api
