#pragma once

#include <cstdint>
#include <string>

#include "api/bundle.h"
#include "base/digest.h"
#include "sync/status.h"

namespace kvsync::sync {

// Tells different data apart, and is never 0. It would confirm a guess, so it must not leave the process.
inline uint64_t Fingerprint(const api::NamedBytes& data) {
  Digest digest;
  for (const auto& [key, bytes] : data) digest.Add(key).Add(bytes.Reveal());
  return std::hash<std::string>()(digest.Sha256()) | 1U;
}

// Keeps status.dataRevision: the revision that last changed the data, or empty if that is the current one.
// Restarts follow it for mounted resources, whose data they cannot see.
class DataRevision {
 public:
  // `data` is the Fingerprint of what `revision` delivered, or 0 if an earlier process delivered that.
  std::string Next(const Status& before, const std::string& revision, uint64_t data) {
    const uint64_t reported = std::exchange(reported_, data);
    if (revision == before.revision) return before.data_revision;
    if (data == 0 || data != reported) return "";
    return before.data_revision.empty() ? before.revision : before.data_revision;
  }

 private:
  uint64_t reported_ = 0;
};

}  // namespace kvsync::sync
