#pragma once

#include <vector>

#include "api/history.h"

namespace kvsync::sync {

// A resource's past deliveries. All but the newest are seldom read and would double the resource's memory, so
// they are kept compressed.
class PackedHistory {
 public:
  PackedHistory() = default;
  // Keeps the newest api::kMaxPastDeliveries.
  explicit PackedHistory(api::PastDeliveries deliveries);

  bool operator==(const PackedHistory& other) const {
    return newest_ == other.newest_ && older_ == other.older_;
  }

  api::PastDeliveries Unpack() const;
  PackedHistory With(api::PastDelivery newest) const;

  bool empty() const { return newest_.empty(); }
  bool has_older() const { return !older_.empty(); }
  const api::PastDelivery& newest() const { return newest_.front(); }

 private:
  api::PastDeliveries newest_;        // one at most
  std::vector<unsigned char> older_;  // JSON, deflated
  size_t older_size_ = 0;             // of that JSON
};

}  // namespace kvsync::sync
