#pragma once

#include <deque>
#include <functional>
#include <string>

#include "outputs/secret/services.h"

namespace kvsync::outputs {

// Deletes a ClusterKeyVaultSecret's Secrets from namespaces that it no longer selects. It goes by the label
// on the Secrets, so it also finds those whose namespace was relabelled while no controller ran.
class Pruner {
 public:
  Pruner(const Services& services, const kube::Subject& owner,
         std::function<bool(const std::string& ns)> unwanted);

  void Schedule();

 private:
  // The target may have been of the other kind before, so Secrets are followed by ConfigMaps.
  void List(const kube::Type& type);
  void DeleteNext();
  void RetryLater(const Result<kube::Reply>& reply);

  const Services& services_;
  const kube::Subject& owner_;
  const std::function<bool(const std::string&)> unwanted_;
  std::deque<std::pair<kube::Name, std::string>> candidates_;  // with their resourceVersions

  kube::Type listed_ = kube::kSecret;  // that of the candidates
  int failures_ = 0;
  Trigger start_;
  Handle request_;
};

}  // namespace kvsync::outputs
