#pragma once

#include <map>
#include <string>

#include "azure/vault_client.h"

namespace kvsync::azure {

// The pages of one list that have been read so far, so that a failure costs one page and not the whole list.
class PartialList {
 public:
  // Returns whether that was the last page. Fails if there are too many.
  Result<bool> Add(const api::Source& source, const ObjectId& id, Page page);
  // The link for VaultClient::ListPage.
  const std::string& next() const { return next_; }
  // All the items, sorted by name.
  Listing Take();

 private:
  std::map<std::string, ListItem> items_;
  std::string next_;
  size_t pages_ = 0;
};

}  // namespace kvsync::azure
