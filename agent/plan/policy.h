#pragma once

#include <memory>
#include <string>
#include <vector>

#include "api/source.h"
#include "base/result.h"

namespace kvsync::plan {

// What the administrator permits: the hosts that may be sent tokens, and the identities that may be used.
struct Policy {
  // Lets KeyVaults in some namespaces use identities that belong to the node or to the agent.
  struct NodeIdentityRule {
    std::vector<std::string> namespaces;  // names, or patterns with * and ?
    std::vector<std::string> client_ids;  // also "system" and "agent"; empty takes all
    bool write = false;
  };

  std::vector<std::shared_ptr<const api::Cloud>> clouds;
  std::vector<NodeIdentityRule> node_identities;
  // Where a ClusterKeyVault's references look when they state no namespace.
  std::string own_namespace;
  // The agent's AZURE_CLIENT_ID.
  std::string agent_client_id;
  // For manifests that name none: the setting azure.tenantId, else AZURE_TENANT_ID. May be empty.
  std::string default_tenant_id;
  // The name of the cloud for manifests that give a vault's name alone.
  std::string default_cloud = "AzurePublicCloud";
  // The only port that NMI is asked on.
  uint16_t nmi_port = 2579;
};

// A vault's host is exactly one label before its cloud's suffix.
Result<std::shared_ptr<const api::Cloud>> CloudOf(const std::string& host, const Policy& policy);

// Takes a cloud's name as the Azure SDKs or `az` spell it, in any letter case.
Result<std::shared_ptr<const api::Cloud>> CloudNamed(const std::string& name, const Policy& policy);

// Whether the queue may be sent tokens from this cloud: its host is exactly one label before the cloud's
// queue suffix.
Result<> AdmitQueue(const api::EventQueue& queue, const api::Cloud& cloud);

// Public, US Government and China, in that order.
std::vector<api::Cloud> BuiltInClouds();
// The clouds in the form that a Policy holds.
std::vector<std::shared_ptr<const api::Cloud>> Share(std::vector<api::Cloud> clouds);

}  // namespace kvsync::plan
