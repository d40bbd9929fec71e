#pragma once

#include <memory>
#include <string>

#include "explain/cluster.h"
#include "kube/connect.h"

namespace kvsync::cli {

// The cluster of the user's kubeconfig, for a command that a person runs.
struct ClusterSession {
  // `ns` is the flag -n, which may be empty.
  static Result<ClusterSession> Open(const std::string& ns) {
    ClusterSession session{Engine::Create()};
    session.connection = KVSYNC_UNWRAP(kube::ConnectAttended(*session.engine));
    session.ns = !ns.empty() ? ns : session.connection.ns.empty() ? "default" : session.connection.ns;
    return session;
  }

  explain::Cluster cluster() const { return {*engine, *connection.client}; }

  std::unique_ptr<Engine> engine;
  kube::Connection connection;
  std::string ns;
};

}  // namespace kvsync::cli
