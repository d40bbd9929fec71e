#pragma once

#include <map>
#include <string>
#include <vector>

#include "sync/delivery.h"
#include "sync/reporter.h"

namespace kvsync::sync {

using Deliveries = std::map<std::string, Delivery>;  // by namespace

// Warns once of each of a resource's objects that is about to expire.
class ExpiryWarnings {
 public:
  void Check(const outputs::Services& services, const Reporter& reporter, const Deliveries& deliveries);

 private:
  std::vector<Delivery::Expiry> warned_;
};

void ReportExpiries(const Reporter& reporter, const Deliveries& deliveries, const metrics::Report& report);

}  // namespace kvsync::sync
