#pragma once

#include <memory>
#include <string>

#include "cli/commands.h"
#include "explain/cluster.h"
#include "explain/commands.h"
#include "kube/connect.h"

namespace kvsync::cli {

// The cluster of the user's kubeconfig, for a command that a person runs.
struct ClusterSession {
  static Result<ClusterSession> Open(const ClusterFlags& flags);
  // Asks nobody to sign in, and gives each cluster() `limit` for all its requests.
  static Result<ClusterSession> OpenBriefly(const ClusterFlags& flags, Duration limit);

  explain::Cluster cluster() const;

  std::unique_ptr<Engine> engine;
  std::optional<Duration> limit;
  kube::Connection connection;
  std::string ns;  // from -n, or else from the context
};

// For the commands that are printed for the user to run, from any directory.
explain::Invocation InvocationOf(const ClusterFlags& flags);

}  // namespace kvsync::cli
