#include "kube/cluster_config.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/encoding.h"
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "base/yaml.h"

namespace kvsync::kube {
namespace {

struct File {
  std::string path;
  Value root;
};

// A named context, cluster or user.
struct Entry {
  const std::string& Text(std::string_view field) const { return (*fields)[field].text(); }

  std::string Resolve(const std::string& path) const {
    std::error_code ignored;
    return std::filesystem::absolute(file->path, ignored).parent_path() / path;
  }

  Failure Refuse(std::string_view problem) const {
    return InvalidSpec("{}: {}: {}", file->path, title, problem);
  }

  // The content of "FIELD-data", else of the file that FIELD names; empty if there is neither.
  Result<SecretBytes> Content(const std::string& field) const {
    if (const std::string& data = Text(field + "-data"); !data.empty()) {
      std::optional<std::string> decoded = Base64Decode(data);
      if (!decoded) return Refuse(field + "-data is not base64");
      return SecretBytes(std::move(*decoded));
    }
    if (Text(field).empty()) return SecretBytes();
    Result<SecretBytes> content = ReadFile(Resolve(Text(field)));
    if (!content) return Refuse(field + ": " + content.error().message());
    return content;
  }

  const File* file;
  const Value* fields;
  std::string title;
};

Result<std::vector<File>> ReadKubeconfigs(std::span<const std::string> paths) {
  std::vector<File> files;
  for (const std::string& path : paths) {
    const SecretBytes text = KVSYNC_UNWRAP(ReadFile(path));
    Value root = KVSYNC_UNWRAP(Within(path, ParseYamlDocument(text.Reveal())));
    files.push_back({path, std::move(root)});
  }
  return files;
}

std::vector<std::string> ContextNames(const std::vector<File>& files) {
  std::set<std::string> names;
  for (const File& file : files) {
    for (const Value& item : file.root["contexts"].children()) names.insert(item["name"].text());
  }
  return {names.begin(), names.end()};
}

Result<Entry> FindEntry(const std::vector<File>& files, const std::string& kind, const std::string& name) {
  for (const File& file : files) {
    for (const Value& item : file.root[kind + "s"].children()) {
      if (item["name"].text() == name) return Entry{&file, &item[kind], fmt::format("{} \"{}\"", kind, name)};
    }
  }
  return InvalidSpec("the kubeconfig has no {} named \"{}\"; check it with `kubectl config view`", kind,
                     name);
}

Result<> ReadCluster(const Entry& cluster, ClusterConfig& config) {
  config.server = Trim(cluster.Text("server"));
  while (config.server.ends_with('/')) config.server.pop_back();
  if (config.server.empty()) return cluster.Refuse("server is missing");
  if (config.server.find("://") == std::string::npos) config.server.insert(0, "https://");

  const SecretBytes roots = KVSYNC_UNWRAP(cluster.Content("certificate-authority"));
  config.tls = {.system_roots = roots.empty(),
                .roots_pem = std::string(roots.Reveal()),
                .server_name = cluster.Text("tls-server-name"),
                .skip_verification = (*cluster.fields)["insecure-skip-tls-verify"].IsTrue()};
  if (config.tls.skip_verification && !roots.empty()) {
    return cluster.Refuse("insecure-skip-tls-verify contradicts certificate-authority; remove one");
  }
  config.proxy_url = cluster.Text("proxy-url");
  if (Lower(config.proxy_url).starts_with("socks")) {
    return cluster.Refuse("a SOCKS proxy-url is not supported; use an HTTP proxy");
  }
  return {};
}

Value DescribeCluster(const Entry& cluster, const ClusterConfig& config) {
  Value info = Value::Object({{"server", config.server}});
  for (const char* field : {"tls-server-name", "insecure-skip-tls-verify", "proxy-url"}) {
    if (const Value* value = cluster.fields->Find(field)) info.Add(field, *value);
  }
  if (!config.tls.roots_pem.empty())
    info.Add("certificate-authority-data", Base64Encode(config.tls.roots_pem));
  for (const Value& extension : (*cluster.fields)["extensions"].children()) {
    if (extension["name"].text() != "client.authentication.k8s.io/exec") continue;
    info.Add("config", extension["extension"]);
    break;
  }
  return info;
}

Result<ExecPlugin> ReadPlugin(const Entry& user, Value cluster_info, Console console) {
  const Value& exec = (*user.fields)["exec"];
  ExecPlugin plugin{.api_version = exec["apiVersion"].text(),
                    .install_hint = std::string(Trim(exec["installHint"].text()))};
  if (plugin.api_version != "client.authentication.k8s.io/v1" &&
      plugin.api_version != "client.authentication.k8s.io/v1beta1") {
    return user.Refuse("exec.apiVersion must be client.authentication.k8s.io/v1 or v1beta1");
  }
  const std::string& mode = exec["interactiveMode"].text();
  plugin.command.attended = console.person;
  plugin.command.shares_input = console.person && console.terminal && mode != "Never";
  if (mode == "Always" && !plugin.command.shares_input) {
    return user.Refuse("exec.interactiveMode is Always, but there is no terminal to give the plugin");
  }
  const std::string& program = exec["command"].text();
  if (program.empty()) return user.Refuse("exec.command is missing");

  plugin.command.arguments.push_back(program.find('/') == std::string::npos ? program
                                                                            : user.Resolve(program));
  for (const Value& argument : exec["args"].children()) plugin.command.arguments.push_back(argument.text());
  for (const Value& variable : exec["env"].children()) {
    plugin.command.environment[variable["name"].text()] = variable["value"].text();
  }
  if (console.unprompted_limit) {
    plugin.command.timeout = *console.unprompted_limit;
    // Some plugins open a browser, whatever they are told of the terminal.
    plugin.command.environment["BROWSER"] = "false";
    for (const char* display : {"DISPLAY", "WAYLAND_DISPLAY"}) plugin.command.environment[display] = "";
  }
  Value spec = Value::Object({{"interactive", plugin.command.shares_input}});
  if (exec["provideClusterInfo"].IsTrue()) spec.Add("cluster", std::move(cluster_info));
  plugin.command.environment["KUBERNETES_EXEC_INFO"] =
      ToJson(Value::Object({{"apiVersion", plugin.api_version}, {"kind", "ExecCredential"}, {"spec", spec}}));
  return plugin;
}

Result<> RefuseUnsupported(const Entry& user) {
  const Value& fields = *user.fields;
  if (!fields["auth-provider"].IsNull()) {
    return user.Refuse(
        "auth-provider is not supported; use an exec plugin (for AKS, run `kubelogin convert-kubeconfig`)");
  }
  if (!user.Text("username").empty()) {
    return user.Refuse(
        "username and password are not supported; use a token, a certificate or an exec plugin");
  }
  // Ignoring these would act with more rights than the file asks for.
  if (!user.Text("as").empty() || !fields["as-groups"].children().empty()) {
    return user.Refuse("impersonation (as, as-groups) is not supported; sign in as that user");
  }
  return {};
}

Result<> ReadUser(const Entry& user, const Entry& cluster, Console console, ClusterConfig& config) {
  KVSYNC_TRY(RefuseUnsupported(user));
  const SecretBytes certificate = KVSYNC_UNWRAP(user.Content("client-certificate"));
  const SecretBytes key = KVSYNC_UNWRAP(user.Content("client-key"));
  if (certificate.empty() != key.empty()) return user.Refuse("client-certificate and client-key go together");
  config.tls.client_certificate_pem = certificate.Reveal();
  config.tls.client_key_pem = key;

  if (!user.Text("tokenFile").empty()) {
    config.token_file = user.Resolve(user.Text("tokenFile"));
    KVSYNC_TRY(user.Content("tokenFile"));
  } else if (!user.Text("token").empty()) {
    config.token = SecretBytes(std::string(Trim(user.Text("token"))));
  } else if (!(*user.fields)["exec"].IsNull() && key.empty()) {
    config.exec = KVSYNC_UNWRAP(ReadPlugin(user, DescribeCluster(cluster, config), console));
  }
  return {};
}

}  // namespace

Result<std::vector<std::string>> ContextsIn(std::span<const std::string> paths) {
  return ReadKubeconfigs(paths).map(ContextNames);
}

Result<ClusterConfig> LoadKubeconfig(std::span<const std::string> paths, Console console,
                                     const std::string& chosen) {
  const std::vector<File> files = KVSYNC_UNWRAP(ReadKubeconfigs(paths));
  if (const std::vector<std::string> names = ContextNames(files);
      !chosen.empty() && std::ranges::count(names, chosen) == 0) {
    return InvalidSpec(
        "there is no context \"{}\" in {}{}", chosen, Join(paths, ":"),
        DidYouMean(chosen, names, names.empty() ? "" : "; it has " + Abbreviate(Join(names, ", "), 300)));
  }
  std::string current = chosen;
  for (const File& file : files) {
    if (current.empty()) current = file.root["current-context"].text();
  }
  if (current.empty()) {
    return InvalidSpec("{} has no current-context; choose one with --context or `kubectl config use-context`",
                       Join(paths, ":"));
  }
  const Entry context = KVSYNC_UNWRAP(FindEntry(files, "context", current));
  const Entry cluster = KVSYNC_UNWRAP(FindEntry(files, "cluster", context.Text("cluster")));

  ClusterConfig config{.ns = context.Text("namespace")};
  KVSYNC_TRY(ReadCluster(cluster, config));
  // As with kubectl, credentials never travel in the clear.
  if (context.Text("user").empty() || !Lower(config.server).starts_with("https://")) return config;
  const Entry user = KVSYNC_UNWRAP(FindEntry(files, "user", context.Text("user")));
  KVSYNC_TRY(ReadUser(user, cluster, console, config));
  return config;
}

}  // namespace kvsync::kube
