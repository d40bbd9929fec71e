#pragma once

#include <map>
#include <optional>
#include <string>

#include "sync/delivery.h"
#include "sync/status.h"

namespace kvsync::sync {

// The entry for status.history, if `after` tells of another delivery than `before`. It takes the deliveries'
// changed keys. Where neither versions nor spec have changed, it keeps the data's revision, so that no
// workload restarts.
std::optional<api::PastDelivery> DescribeDelivery(const Status& before, Status& after,
                                                  std::map<std::string, Delivery>& deliveries,
                                                  UnixSeconds now);

// The revision that last changed the data.
inline const std::string& RevisionOfData(const Status& status) {
  return status.data_revision.empty() ? status.revision : status.data_revision;
}

}  // namespace kvsync::sync
