#pragma once

#include "kube/api_client.h"

namespace kvsync::kube {

struct Connection {
  std::unique_ptr<ApiClient> client;
  // The pod's namespace, or that of the kubeconfig's context; empty if it names none.
  std::string ns;
  bool in_pod = false;
};

// The way to the cluster's API server.
http::ProxyOptions ProxyFor(const ClusterConfig& config, const ConfigSources& sources);

// Makes a client for the cluster that LoadClusterConfig finds. Reads files, so call it before the loop runs.
Result<Connection> Connect(Loop& loop, size_t max_in_flight,
                           const ConfigSources& sources = ConfigSources::FromEnvironment());

// Connect, for a command that a person runs: a kubeconfig's plugin may ask them to sign in.
Result<Connection> ConnectAttended(Loop& loop, const ClusterChoice& choice);

// Connect, for a command that must ask nobody to sign in. A kubeconfig's plugin gets `limit` to answer.
Result<Connection> ConnectUnprompted(Loop& loop, const ClusterChoice& choice, Duration limit);

}  // namespace kvsync::kube
