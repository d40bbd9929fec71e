#include "cli/cluster_session.h"

#include <filesystem>

namespace kvsync::cli {
namespace {

Result<ClusterSession> OpenSession(const ClusterFlags& flags, std::optional<Duration> limit) {
  ClusterSession session{Engine::Create(), limit};
  session.connection = KVSYNC_UNWRAP(limit ? kube::ConnectUnprompted(*session.engine, flags.choice, *limit)
                                           : kube::ConnectAttended(*session.engine, flags.choice));
  session.ns = !flags.ns.empty()               ? flags.ns
               : session.connection.ns.empty() ? "default"
                                               : session.connection.ns;
  return session;
}

}  // namespace

Result<ClusterSession> ClusterSession::Open(const ClusterFlags& flags) {
  return OpenSession(flags, std::nullopt);
}

Result<ClusterSession> ClusterSession::OpenBriefly(const ClusterFlags& flags, Duration limit) {
  return OpenSession(flags, limit);
}

explain::Cluster ClusterSession::cluster() const {
  explain::Cluster cluster(*engine, *connection.client);
  if (limit) cluster.GiveUpAfter(*limit);
  return cluster;
}

explain::Invocation InvocationOf(const ClusterFlags& flags) {
  explain::Invocation invocation{ProgramName(), flags.choice};
  std::error_code error;
  if (const std::filesystem::path path = std::filesystem::absolute(flags.choice.kubeconfig, error);
      !flags.choice.kubeconfig.empty() && !error)
    invocation.cluster.kubeconfig = path;
  return invocation;
}

}  // namespace kvsync::cli
