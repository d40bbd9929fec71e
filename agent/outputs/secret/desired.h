#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/bundle.h"
#include "api/plan.h"
#include "gate/rules.h"
#include "kube/events.h"

namespace kvsync::outputs {

inline constexpr std::string_view kOwnerAnnotation = "kvsync.io/owner";
inline constexpr const char* kVersionsAnnotation = "kvsync.io/versions";
// On the Secrets that a ClusterKeyVaultSecret must delete when their namespace stops matching.
inline constexpr std::string_view kOwnerUidLabel = "kvsync.io/owner-uid";

// "KeyVaultSecret/shop-env": what a Secret records of its owner. A later resource of that name is the same
// owner.
std::string OwnerName(const kube::Subject& owner);
// Each resource is its own field manager.
std::string FieldManager(const kube::Subject& owner);
// Those who share a Secret each have annotations of their own, for the versions and the keys that they set.
std::string VersionsAnnotation(const kube::Subject& owner);
std::string KeysAnnotation(const kube::Subject& owner);

// Owner references besides the resource's own. The garbage collector keeps the Secret until all are gone.
using Holders = std::vector<Value>;

// The Secret that a resource wants.
struct Desired {
  const api::Target& target() const { return spec->target; }
  bool owns() const { return target().policy == api::Policy::kOwn; }
  // Whether the Secret goes with its owner.
  bool dependent() const { return owns() && !target().retain; }

  StringMap Labels(const kube::Subject& owner) const;
  StringMap Annotations(const kube::Subject& owner) const;
  // Each value in base64.
  Value EncodedData() const;
  // The text for KeysAnnotation. Nothing unless the policy is Merge, or if the keys are too many to list.
  std::optional<std::string> KeyList() const;
  // The body of a server-side apply that holds only at this resourceVersion. `live` is the metadata that the
  // Secret has, and `changes` the text for api::kChangesAnnotation, which is left out if empty.
  Value ToApply(const kube::Subject& owner, const Holders& holders, const std::string& resource_version,
                bool immutable, const Value& live = {}, const std::string& changes = {}) const;

  std::shared_ptr<const api::SecretSpec> spec;
  api::NamedBytes data;
  std::shared_ptr<const api::Versions> versions;
  std::shared_ptr<const gate::Content> doubtful;      // as in gate::Passed
  std::shared_ptr<const api::Bundle::Extras> extras;  // may be null
  std::string receipt;                                // the text for api::kReceiptAnnotation; may be empty
};

}  // namespace kvsync::outputs
