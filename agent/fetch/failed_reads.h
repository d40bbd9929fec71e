#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "api/plan.h"

namespace kvsync::fetch {

// Why an entry of a plan has no object.
struct FailedRead {
  // The error, with the entry's field before it.
  Error InEntry(const api::Plan& plan) const;

  size_t entry = 0;
  std::string name;  // the object's; empty if the error says enough
  Error error;
};

// Makes one Error of all the failed reads of a plan, which stays the same while they are retried.
class FailedReads {
 public:
  // The Error starts with reads[first], and the others follow in their order. A failure of a whole vault or
  // identity is said once, and so is a missing role. `complete` says that no read is awaited.
  Error Join(const api::Plan& plan, std::vector<FailedRead> reads, size_t first, bool complete);

 private:
  // What each read was last listed with. A retry that meets an outage or throttling does not replace it.
  std::map<std::pair<size_t, std::string>, Error> listed_;
};

}  // namespace kvsync::fetch
