#pragma once

#include <functional>
#include <map>
#include <type_traits>
#include <utility>
#include <vector>

namespace kvsync {

// Sorts by a key, and keeps the order of items whose keys are equal. GCC 12's std::stable_sort calls a
// deprecated function, which Clang refuses under -Werror.
template <typename T, typename KeyOf, typename Less = std::less<>>
void StableSortBy(std::vector<T>& items, const KeyOf& key_of, Less less = {}) {
  std::multimap<std::decay_t<std::invoke_result_t<const KeyOf&, const T&>>, T, Less> sorted(less);
  for (T& item : items) {
    auto key = std::invoke(key_of, item);
    sorted.emplace(std::move(key), std::move(item));
  }
  items.clear();
  for (auto& [key, item] : sorted) items.push_back(std::move(item));
}

}  // namespace kvsync
