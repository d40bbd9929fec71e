#include "mount/retained_content.h"

#include <algorithm>

namespace kvsync::mount {

void RetainedContent::Put(Item item) {
  Evict(item.key);
  item.expires = loop_.Now() + life_;
  items_.push_back(std::move(item));
  Sweep();
}

void RetainedContent::Evict(const std::string& key) {
  items_.remove_if([&key](const Item& item) { return item.key == key; });
}

bool RetainedContent::Predates(const std::string& key, const std::string& refresh) const {
  return std::ranges::any_of(items_,
                             [&](const Item& item) { return item.key == key && item.refresh != refresh; });
}

void RetainedContent::Sweep() {
  size_t bytes = 0;
  for (const Item& item : items_) bytes += item.bytes;
  while (!items_.empty()) {
    const Item& oldest = items_.front();
    if (items_.size() <= kMaxItems && bytes <= kMaxBytes && oldest.expires > loop_.Now()) {
      return sweep_.FireAt(oldest.expires);
    }
    bytes -= oldest.bytes;
    items_.pop_front();
  }
}

}  // namespace kvsync::mount
