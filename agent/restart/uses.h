#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/value.h"
#include "canary/registry.h"

namespace kvsync::restart {

// What pods do when the data is not there.
enum class Need : uint8_t {
  kRequired,  // they wait for it
  kOptional,  // they start without it
  kNamed,     // unknown: only an annotation names the Secret
};

using canary::kMountedPrefix;

// A Secret or a ConfigMap, one key of it, or a mounted KeyVaultSecret, whose change should restart a
// workload.
struct Use {
  // "secret" or "secret/key".
  std::string Id() const { return key.empty() ? secret : secret + "/" + key; }
  auto operator<=>(const Use&) const = default;

  std::string secret;  // with api::kConfigMapPrefix or kMountedPrefix for those
  std::string key;     // empty for all keys
  Need need = Need::kRequired;
  bool only_if_matched = false;  // the Secret must carry Reloader's `match`
  bool as_env = false;
  bool any_writer = false;         // it counts even if kvsync does not write it
  bool others_need_match = false;  // but then only with `match`
};

// The references in a pod's spec, with repeats.
std::vector<Use> ReadPodUses(const Value& pod_spec);

// Whether a pod's CSI volume holds the launcher, which makes variables of its keys.
bool HasLauncher(const Value& volume);

// The uses that the workload's annotations opt in to, sorted and distinct. Empty if it does not opt in.
std::vector<Use> ReadUses(const Value& workload, bool reloader_annotations);

// Whether an opt-in would give the workload any uses.
bool MayUseSecrets(const Value& workload);

// Reloader's pause-period; zero if there is none.
Duration ReadPausePeriod(const Value& workload);

// Whether an annotation says true, in any of Go's spellings.
bool IsOn(const Value& annotation);

}  // namespace kvsync::restart
