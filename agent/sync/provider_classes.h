#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sync/class_resource.h"
#include "sync/orphaned_secrets.h"
#include "sync/resource_set.h"

namespace kvsync::sync {

// Watches every SecretProviderClass once the cluster has that kind, and pods for as long as a class needs
// them.
class ProviderClasses {
 public:
  // `drivers` are the CSI driver names that the nodes serve.
  ProviderClasses(const DeliveryContext& context, outputs::OtherShards& others, const plan::Policy& policy,
                  std::vector<std::string> drivers);

  void ReportGauges(const metrics::Report& report) const;

 private:
  void WatchClasses();
  void FollowPods();
  void OnNamespaceChange(const std::string& ns);

  const outputs::Services& services_;
  outputs::OtherShards& others_;
  const std::vector<std::string> drivers_;
  std::optional<ClassMounts> mounts_;
  OrphanedSecrets orphans_{services_.loop, services_.client};
  Trigger follow_pods_;
  const ClassResource::Shared shared_;
  std::optional<ResourceSet<ClassResource>> classes_;
  Handle probe_;
  Handle namespace_listener_;
};

}  // namespace kvsync::sync
