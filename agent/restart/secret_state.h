#pragma once

#include <optional>
#include <string>

#include "api/key_changes.h"
#include "base/clock.h"
#include "base/secret_bytes.h"
#include "base/value.h"

namespace kvsync::restart {

// What restarts need to know of a Secret. It holds no value.
struct SecretState {
  enum class Kind : uint8_t { kAbsent, kForeign, kOurs };

  Kind kind = Kind::kAbsent;
  std::string resource_version;

  // The rest is set only if the data has been read.
  StringMap digests;  // an HMAC for each key, and one under "" for all together
  UnixSeconds created = 0;
  UnixSeconds written = 0;  // the last write by anyone who owns some of the data
  bool matched = false;     // Reloader's annotations
  bool ignored = false;
  std::optional<api::KeyChanges> changes;  // nothing if the Secret does not say
  StringMap unfit_for_env;                 // the keys whose values no container could start with, and why

  // Only for a mounted KeyVaultSecret.
  std::string failure;                // the reason why new pods could not mount it
  std::vector<std::string> versions;  // sorted
  TimePoint on_nodes;                 // when all nodes will have read those
};

// Whether kvsync manages the Secret. Its metadata is enough to tell.
bool IsOurs(const Value& secret);

// Takes a ConfigMap too. Another writer's data is looked at only with `any_writer`.
SecretState ReadSecretState(const Value& object, const SecretBytes& key, bool reloader_annotations,
                            bool any_writer = false);

// Nodes spread their reads over 5 s for each changed object, and over no more than the refresh interval.
// Until a node has read, it gives a new pod what it has cached.
Duration TimeToReachNodes(Duration interval, int64_t changed_objects);

// The state of a KeyVaultSecret that pods mount, as if it were a Secret. The revision that last changed its
// data stands in for a digest. `before` is the state from the read before.
SecretState ReadMountedState(const Value& resource, const SecretState& before, TimePoint now);

}  // namespace kvsync::restart
