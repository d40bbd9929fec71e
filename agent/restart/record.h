#pragma once

#include <optional>
#include <string>

#include "base/clock.h"
#include "base/secret_bytes.h"
#include "base/value.h"
#include "restart/context.h"

namespace kvsync::restart {

// What a workload's kRecordAnnotation holds.
struct DigestRecord {
  int64_t serial = 0;         // grows with each write, so that a reverted record shows
  UnixSeconds rolled_at = 0;  // when we last changed the pod template
  StringMap digests;          // Decision::held
};

// The digests that are worth storing.
StringMap StorableDigests(StringMap digests);

// The text carries a key id, an HMAC of the record and the workload's uid. So a record reads as none if it
// was made under another key, copied from another workload or edited by hand.
std::string FormatRecord(const DigestRecord& record, const SecretBytes& key, std::string_view uid);
std::optional<DigestRecord> ParseRecord(std::string_view text, const SecretBytes& key, std::string_view uid);

// Reads the key for digests from its Secret in the agent's own namespace, creating it if there is none.
// Failures are logged and retried for ever.
Handle LoadDigestKey(const Context& context, const std::function<void(const SecretBytes&)>& done);

}  // namespace kvsync::restart
