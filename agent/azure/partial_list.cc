#include "azure/partial_list.h"

namespace kvsync::azure {

Result<bool> PartialList::Add(const api::Source& source, const ObjectId& id, Page page) {
  for (ListItem& item : page.items) {
    ListItem& place = items_[item.name];
    place = std::move(item);
  }
  next_ = std::move(page.next);
  if (next_.empty() || ++pages_ < VaultClient::kMaxListPages) return next_.empty();
  return InvalidValue("vault {} has more than {} pages of {}", source.host, VaultClient::kMaxListPages,
                      id.all_versions ? "versions; take its latest version instead"
                                      : "secrets; name the objects instead of using find");
}

Listing PartialList::Take() {
  Listing listing;
  listing.reserve(items_.size());
  for (auto& [name, item] : std::exchange(items_, {})) listing.push_back(std::move(item));
  return listing;
}

}  // namespace kvsync::azure
