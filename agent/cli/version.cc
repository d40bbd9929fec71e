#include "base/json.h"
#include "cli/cluster_session.h"
#include "cli/print.h"
#include "restart/workload.h"

namespace kvsync::cli {
namespace {

constexpr Duration kVersionLimit = std::chrono::seconds(5);

// The controller's Deployment, or the node agents' DaemonSet, of one release.
struct InstalledAgent {
  std::string component;
  kube::Name name;
  std::string version;
  std::string image;
  int64_t pods = 0;
  int64_t updated_pods = 0;  // those that have this image
};

// Of "registry:5000/kvsync:0.2.0@sha256:...", this is "0.2.0". Empty if the image has no tag.
std::string TagOf(std::string_view image) {
  image = image.substr(0, image.find('@'));
  const size_t last = image.find_last_of(":/");
  return last != std::string_view::npos && image[last] == ':' ? std::string(image.substr(last + 1)) : "";
}

InstalledAgent ReadAgent(const std::string& component, const Value& workload) {
  InstalledAgent agent{component, kube::Name::Of(workload)};
  for (const Value& container : workload["spec"]["template"]["spec"]["containers"].children()) {
    if (container["name"].text() == component) agent.image = container["image"].text();
  }
  agent.version = TagOf(agent.image);
  if (agent.version.empty())
    agent.version = workload["metadata"]["labels"]["app.kubernetes.io/version"].text();
  const Value& status = workload["status"];
  const bool daemon = component == "node";
  agent.pods = status[daemon ? "desiredNumberScheduled" : "replicas"].AsInt().value_or(0);
  agent.updated_pods = status[daemon ? "updatedNumberScheduled" : "updatedReplicas"].AsInt().value_or(0);
  return agent;
}

// `ns` is empty for all namespaces.
Result<std::vector<InstalledAgent>> ListAgents(explain::Cluster& cluster, const std::string& ns) {
  std::vector<InstalledAgent> agents;
  const auto list = [&](const kube::Type& type, const std::string& component) {
    return cluster.ForEachLabelled(type, ns,
                                   "app.kubernetes.io/name=kvsync,app.kubernetes.io/component=" + component,
                                   [&](const Value& each) { agents.push_back(ReadAgent(component, each)); });
  };
  KVSYNC_TRY(list(restart::kDeployment, "controller"));
  KVSYNC_TRY(list(restart::kDaemonSet, "node"));
  return agents;
}

Result<std::vector<InstalledAgent>> FindAgents(const ClusterSession& session, const std::string& ns) {
  explain::Cluster cluster = session.cluster();
  Result<std::vector<InstalledAgent>> agents = ListAgents(cluster, ns);
  // Whoever may not look everywhere may still be allowed to look where the manual installs the chart.
  if (ns.empty() && !agents && explain::IsForbidden(agents.error())) agents = ListAgents(cluster, "kvsync");
  if (agents && agents->empty())
    return InvalidValue("no Deployment or DaemonSet of kvsync's chart was found");
  return agents;
}

std::string VersionText(const std::vector<InstalledAgent>& agents) {
  std::string text = fmt::format("client: {}\n", Version());
  for (const InstalledAgent& agent : agents) {
    const std::string rollout = agent.pods == 0 ? ", no pods"
                                : agent.updated_pods < agent.pods
                                    ? fmt::format(", {} of {} pods updated", agent.updated_pods, agent.pods)
                                    : "";
    text += Printable(fmt::format("{}: {} ({}{})", agent.component,
                                  agent.version.empty() ? "unknown" : agent.version, agent.name.ToString(),
                                  rollout));
    text += '\n';
  }
  return text;
}

Value VersionJson(const Result<std::vector<InstalledAgent>>& agents) {
  Value list = Value::Array();
  for (const InstalledAgent& agent : agents.value_or(std::vector<InstalledAgent>())) {
    list.Push(Value::Object({{"component", agent.component},
                             {"namespace", agent.name.ns},
                             {"name", agent.name.name},
                             {"version", agent.version},
                             {"image", agent.image},
                             {"pods", agent.pods},
                             {"updatedPods", agent.updated_pods}}));
  }
  Value json = Value::Object({{"client", Version()}, {"agents", list}});
  if (!agents) json.Add("error", agents.error().message());
  return json;
}

}  // namespace

int RunVersion(const VersionFlags& flags) {
  Result<std::vector<InstalledAgent>> agents;
  bool bad_choice = false;
  if (!flags.client) {
    const Result<ClusterSession> session = ClusterSession::OpenBriefly(flags.cluster, kVersionLimit);
    agents = session ? FindAgents(*session, flags.cluster.ns) : Failure(session.error());
    bad_choice = !session && flags.cluster.choice.IsMade();
  }
  const bool printed =
      Print(flags.output == "json" ? ToJson(VersionJson(agents)) + "\n"
                                   : VersionText(agents.value_or(std::vector<InstalledAgent>())));
  if (!agents) Remark("The cluster's versions are unknown: " + agents.error().message());
  return printed && !bad_choice ? kSuccess : kFailure;
}

}  // namespace kvsync::cli
