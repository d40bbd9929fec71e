#include "api/review.h"

#include <algorithm>

namespace kvsync::api {

bool Review::IsRefused(std::string_view path) const {
  while (!refused_.contains(path)) {
    if (path.empty()) return false;
    const size_t last_step = path.find_last_of(".[");
    path = path.substr(0, last_step == std::string_view::npos ? 0 : last_step);
  }
  return true;
}

bool Review::IsSound(const std::string& path) const {
  if (refused_.empty()) return true;
  const auto refuses_below = [this](const std::string& prefix) {
    const auto next = refused_.lower_bound(prefix);
    return next != refused_.end() && next->starts_with(prefix);
  };
  return !path.empty() && !IsRefused(path) && !refuses_below(path + ".") && !refuses_below(path + "[");
}

bool Review::HasSoundMembers(const Field& field) const {
  if (refused_.empty()) return true;
  const auto is_refused = [this](const Field& each) { return IsRefused(each.place().field); };
  return !is_refused(field) && std::ranges::none_of(field.Children(), is_refused);
}

std::vector<Field> Review::Children(const Field& field) const {
  return IsRefused(field.place().field) ? std::vector<Field>() : field.Children();
}

void Review::Add(const Failure& failure) {
  if (refused_.empty()) return faults.Add(failure);
  for (const Error& fault : failure.value().Each()) {
    if (IsSound(fault.place().field)) faults.Add(fault);
  }
}

}  // namespace kvsync::api
