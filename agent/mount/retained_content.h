#pragma once

#include <list>
#include <memory>
#include <string>

#include "base/trigger.h"

namespace kvsync::mount {

class VolumeContent;

// Keeps the content of volumes that have gone, without polling, so that the next pod costs no request and can
// start during an outage. No file is served from here. An item only stops the caches from letting go, and
// they still give a value to none but the identity that read it.
class RetainedContent {
 public:
  static constexpr size_t kMaxItems = 64;
  static constexpr size_t kMaxBytes = size_t{16} << 20;

  struct Item {
    std::string key;  // equal for the same volume under the same identities
    std::string refresh;
    size_t bytes = 0;
    std::shared_ptr<const VolumeContent> content;
    TimePoint expires;
  };

  RetainedContent(Loop& loop, Duration life) : loop_(loop), life_(life), sweep_(loop, [this] { Sweep(); }) {}

  // Replaces an item with the same key. The oldest make room.
  void Put(Item item);
  void Evict(const std::string& key);
  // Whether what is kept under the key was read before the refresh annotation became this.
  bool Predates(const std::string& key, const std::string& refresh) const;

 private:
  void Sweep();

  Loop& loop_;
  const Duration life_;
  std::list<Item> items_;  // oldest first
  Trigger sweep_;
};

}  // namespace kvsync::mount
