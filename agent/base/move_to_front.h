#pragma once

#include <algorithm>
#include <functional>
#include <iterator>
#include <vector>

namespace kvsync {

// Puts the items that `wanted` accepts first, keeps the order within both groups, and returns how many it
// accepted. libstdc++ 12's std::stable_partition calls a deprecated function, which fails a build with Clang.
template <typename T, typename Predicate>
size_t MoveToFront(std::vector<T>& items, Predicate wanted) {
  std::vector<T> front;
  std::vector<T> back;
  for (T& item : items) (std::invoke(wanted, item) ? front : back).push_back(std::move(item));
  const size_t count = front.size();
  std::ranges::move(back, std::back_inserter(front));
  items = std::move(front);
  return count;
}

}  // namespace kvsync
