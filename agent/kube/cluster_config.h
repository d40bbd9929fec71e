#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/subprocess.h"
#include "http/transport.h"

namespace kvsync::kube {

// A kubeconfig's credential plugin.
struct ExecPlugin {
  Command command;
  std::string api_version;
  std::string install_hint;
};

// Where the API server is, and how to sign in to it.
struct ClusterConfig {
  std::string server;  // with a scheme, and no slash at the end
  std::string ns;
  http::TlsOptions tls;
  std::string proxy_url;  // replaces the proxy variables
  // At most one of these is set.
  SecretBytes token;
  std::string token_file;
  std::optional<ExecPlugin> exec;
  bool in_pod = false;  // the account and the namespace are the pod's
};

// Whether somebody can answer a plugin that asks for a sign-in.
struct Console {
  bool person = false;    // a person reads standard error
  bool terminal = false;  // standard input is a terminal
  // If set, nobody is to be asked: the plugin gets no display, and is killed after this long.
  std::optional<Duration> unprompted_limit;
};

// The flags --kubeconfig and --context. Empty means not given.
struct ClusterChoice {
  bool IsMade() const { return !kubeconfig.empty() || !context.empty(); }

  std::string kubeconfig;  // one path
  std::string context;
};

// The places where a ClusterConfig may be found.
struct ConfigSources {
  static ConfigSources FromEnvironment(ClusterChoice choice = {});

  std::string service_host;
  std::string service_port;
  std::string service_account_dir = "/var/run/secrets/kubernetes.io/serviceaccount";
  std::string kubeconfig;  // paths, separated by colons
  std::string home;
  Console console;
  std::string proxy_roots_pem;  // as in http::ProxyOptions
  ClusterChoice choice;
};

// As kubectl chooses: the current context of KUBECONFIG, or of ~/.kube/config if that is not set; with no
// such file, the pod's service account. A ClusterChoice overrides these, and is met or fails. Reads files.
Result<ClusterConfig> LoadClusterConfig(const ConfigSources& sources);

// The names of the contexts in the files that LoadClusterConfig would read, sorted.
Result<std::vector<std::string>> ListContexts(const ConfigSources& sources);

// The named context of these files, or else their current one. They are merged as kubectl merges them: the
// first to define a name wins, and a relative path starts from the file that holds it.
Result<ClusterConfig> LoadKubeconfig(std::span<const std::string> paths, Console console = {},
                                     const std::string& chosen = "");
Result<std::vector<std::string>> ContextsIn(std::span<const std::string> paths);

}  // namespace kvsync::kube
