#include "outputs/secret/declared_target.h"

#include <algorithm>

#include "base/text.h"
#include "kube/kinds.h"

namespace kvsync::outputs {

DeclaredTarget DeclaredTarget::Of(const Value& resource) {
  DeclaredTarget declared;
  const Value& spec = resource["spec"];
  if (resource["kind"].text() == kube::kProviderClass.kind) {
    for (const Value& object : spec["secretObjects"].children())
      declared.names.emplace_back(Trim(object["secretName"].text()));
    return declared;
  }
  const bool cluster = resource["kind"].text() == kube::kClusterKeyVaultSecret.kind;
  const Value& target = (cluster ? spec["secret"] : spec)["target"];
  declared.config_map = target["kind"].text() == kube::kConfigMap.kind;
  const std::string& policy = target["policy"].text();
  if (policy == "Merge") declared.policy = api::Policy::kMerge;
  if (policy == "None") {
    declared.policy = api::Policy::kNone;
  } else {
    declared.names.push_back(api::DataId(
        declared.config_map, (target["name"].IsNull() ? resource["metadata"] : target)["name"].text()));
  }
  declared.retain = target["onDelete"].text() == "Retain";
  if (cluster) {
    if (auto selector = api::DecodeLabelSelector(api::Field(spec)["namespaceSelector"]))
      declared.selector = std::move(*selector);
  }
  return declared;
}

bool DeclaredTarget::Includes(const kube::Name& secret, const Namespaces& namespaces) const {
  if (std::ranges::find(names, secret.name) == names.end()) return false;
  const auto labels = namespaces.all().find(secret.ns);
  return !selector || labels == namespaces.all().end() || selector->Matches(labels->second);
}

}  // namespace kvsync::outputs
