#include "kube/cluster_config.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/file.h"
#include "base/text.h"
#include "http/url.h"

namespace kvsync::kube {
namespace {

bool IsAbsent(const std::string& path) {
  std::error_code error;
  return !std::filesystem::exists(path, error) && !error;
}

bool IsEmptyFile(const std::string& path) {
  std::error_code error;
  return path == "/dev/null" || std::filesystem::file_size(path, error) == 0;
}

Result<ClusterConfig> InCluster(const ConfigSources& sources) {
  const SecretBytes roots = KVSYNC_UNWRAP(ReadFile(sources.service_account_dir + "/ca.crt"));
  const SecretBytes ns = KVSYNC_UNWRAP(ReadFile(sources.service_account_dir + "/namespace"));
  return ClusterConfig{.server = fmt::format("https://{}:{}", http::HostPort{sources.service_host}.ToString(),
                                             sources.service_port.empty() ? "443" : sources.service_port),
                       .ns = std::string(Trim(ns.Reveal())),
                       .tls = {.system_roots = false, .roots_pem = std::string(roots.Reveal())},
                       .token_file = sources.service_account_dir + "/token",
                       .in_pod = true};
}

// Where a kubeconfig is looked for, separated by colons.
std::string SearchPath(const ConfigSources& sources) {
  return sources.kubeconfig.empty() ? sources.home + "/.kube/config" : sources.kubeconfig;
}

Result<std::vector<std::string>> FindKubeconfigs(const ConfigSources& sources) {
  if (const std::string& chosen = sources.choice.kubeconfig; !chosen.empty()) {
    if (IsAbsent(chosen)) return InvalidSpec("--kubeconfig: {} does not exist", chosen);
    return std::vector{chosen};
  }
  const std::string list = SearchPath(sources);
  std::vector<std::string> paths;
  for (const std::string_view path : Split(list, ':')) {
    if (!IsAbsent(std::string(path))) paths.emplace_back(path);
  }
  if (paths.empty() && !sources.choice.context.empty())
    return InvalidSpec("there is no context \"{}\", as {} does not exist", sources.choice.context, list);
  return paths;
}

}  // namespace

ConfigSources ConfigSources::FromEnvironment(ClusterChoice choice) {
  return {.service_host = Env("KUBERNETES_SERVICE_HOST"),
          .service_port = Env("KUBERNETES_SERVICE_PORT"),
          .kubeconfig = Env("KUBECONFIG"),
          .home = Env("HOME"),
          .console = {.person = isatty(STDERR_FILENO) == 1, .terminal = isatty(STDIN_FILENO) == 1},
          .choice = std::move(choice)};
}

Result<ClusterConfig> LoadClusterConfig(const ConfigSources& sources) {
  const std::vector<std::string> paths = KVSYNC_UNWRAP(FindKubeconfigs(sources));
  const bool in_pod = !sources.service_host.empty() && !sources.choice.IsMade();
  if (in_pod && std::ranges::all_of(paths, IsEmptyFile) && !IsAbsent(sources.service_account_dir + "/token"))
    return InCluster(sources);
  if (!paths.empty()) return LoadKubeconfig(paths, sources.console, sources.choice.context);
  if (in_pod) {
    return InvalidSpec("this pod has no token in {}; set automountServiceAccountToken: true",
                       sources.service_account_dir);
  }
  return InvalidSpec("no Kubernetes cluster to use: this is not a pod, and {} does not exist; set KUBECONFIG",
                     SearchPath(sources));
}

Result<std::vector<std::string>> ListContexts(const ConfigSources& sources) {
  return ContextsIn(KVSYNC_UNWRAP(FindKubeconfigs(sources)));
}

}  // namespace kvsync::kube
