#pragma once

#include <optional>
#include <span>
#include <string>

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
};

// The places where a ClusterConfig may be found.
struct ConfigSources {
  static ConfigSources FromEnvironment();

  std::string service_host;
  std::string service_port;
  std::string service_account_dir = "/var/run/secrets/kubernetes.io/serviceaccount";
  std::string kubeconfig;  // paths, separated by colons
  std::string home;
  Console console;
  std::string proxy_roots_pem;  // as in http::ProxyOptions
};

// As kubectl chooses: the current context of KUBECONFIG, or of ~/.kube/config if that is not set; with no
// such file, the pod's service account. Reads files.
Result<ClusterConfig> LoadClusterConfig(const ConfigSources& sources);

// The current context of these files, merged as kubectl merges them: the first to define a name wins, and a
// relative path starts from the file that holds it.
Result<ClusterConfig> LoadKubeconfig(std::span<const std::string> paths, Console console = {});

}  // namespace kvsync::kube
