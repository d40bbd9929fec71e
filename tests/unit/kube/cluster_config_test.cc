#include "kube/cluster_config.h"

#include <gtest/gtest.h>

#include "base/json.h"
#include "tests/unit/kube/temp_dir.h"

namespace kvsync::kube {
namespace {

class ClusterConfigTest : public testing::Test {
 protected:
  // Loads a kubeconfig whose cluster and user have these fields.
  Result<ClusterConfig> Load(std::string_view cluster, std::string_view user) {
    sources.kubeconfig = dir.Write("conf/config", fmt::format(R"(
current-context: c
contexts: [{{name: c, context: {{cluster: k, user: u, namespace: team}}}}]
clusters: [{{name: k, cluster: {{{}}}}}]
users: [{{name: u, user: {{{}}}}}]
)",
                                                              cluster, user));
    return LoadClusterConfig(sources);
  }

  TempDir dir;
  ConfigSources sources{.service_account_dir = dir.Path("account"), .home = dir.Path("home")};
};

TEST_F(ClusterConfigTest, APodUsesItsServiceAccountOnlyWithoutAKubeconfig) {
  dir.Write("account/token", "t");
  dir.Write("account/ca.crt", "roots");
  dir.Write("account/namespace", "kvsync\n");
  sources.service_host = "fd00::1";
  sources.service_port = "6443";
  const ClusterConfig named = Load("server: elsewhere", "").value();
  EXPECT_EQ(named.server, "https://elsewhere");
  EXPECT_FALSE(named.in_pod);

  std::filesystem::create_directories(dir.Path("home/.kube"));
  std::filesystem::rename(std::exchange(sources.kubeconfig, ""), dir.Path("home/.kube/config"));
  EXPECT_EQ(LoadClusterConfig(sources)->server, "https://elsewhere");

  sources.kubeconfig = dir.Path("absent") + ":/dev/null:" + dir.Write("empty", "");
  const ClusterConfig config = LoadClusterConfig(sources).value();
  EXPECT_TRUE(config.in_pod);
  EXPECT_EQ(config.server, "https://[fd00::1]:6443");
  EXPECT_EQ(config.ns, "kvsync");
  EXPECT_EQ(config.token_file, dir.Path("account/token"));
  EXPECT_EQ(config.tls.roots_pem, "roots");
  EXPECT_FALSE(config.tls.system_roots);
}

TEST_F(ClusterConfigTest, AChoiceThatCannotBeMetNeverFallsBackOnThePodsAccount) {
  for (const char* file : {"account/token", "account/ca.crt", "account/namespace"}) dir.Write(file, "x");
  sources.service_host = "api.test";
  ASSERT_TRUE(LoadClusterConfig(sources)->in_pod);

  const std::string empty = dir.Write("empty", "");
  for (const ClusterChoice& choice :
       {ClusterChoice{.context = "prod"}, {.kubeconfig = dir.Path("absent")}, {.kubeconfig = empty}}) {
    sources.choice = choice;
    EXPECT_FALSE(LoadClusterConfig(sources)) << choice.context << choice.kubeconfig;
  }
  sources.kubeconfig = empty;
  sources.choice = {.context = "prod"};
  EXPECT_FALSE(LoadClusterConfig(sources));
}

TEST_F(ClusterConfigTest, WithNothingToGoOnTheErrorSaysWhatToSet) {
  EXPECT_TRUE(LoadClusterConfig(sources).error().message().ends_with(
      "/home/.kube/config does not exist; set KUBECONFIG"));
  sources.service_host = "api.test";
  EXPECT_TRUE(LoadClusterConfig(sources).error().message().ends_with("automountServiceAccountToken: true"));
}

TEST_F(ClusterConfigTest, ReadsClusterAndUserWithPathsRelativeToTheFile) {
  dir.Write("conf/pki/ca.pem", "roots");
  dir.Write("conf/me.key", "key");
  dir.Write("conf/token", "t");
  const ClusterConfig config =
      Load(
          "server: 'https://api.test/prefix/', certificate-authority: pki/ca.pem, tls-server-name: inner, "
          "proxy-url: 'http://proxy.test'",
          "client-certificate-data: Y2VydA==, client-key: me.key, tokenFile: token, token: stale")
          .value();
  EXPECT_EQ(config.server, "https://api.test/prefix");
  EXPECT_EQ(config.ns, "team");
  EXPECT_EQ(config.tls.roots_pem, "roots");
  EXPECT_FALSE(config.tls.system_roots);
  EXPECT_EQ(config.tls.server_name, "inner");
  EXPECT_EQ(config.proxy_url, "http://proxy.test");
  EXPECT_EQ(config.tls.client_certificate_pem, "cert");
  EXPECT_EQ(config.tls.client_key_pem.Reveal(), "key");
  EXPECT_EQ(config.token_file, dir.Path("conf/token"));
}

TEST_F(ClusterConfigTest, InAListOfFilesTheFirstDefinitionWinsAndAbsentFilesAreSkipped) {
  dir.Write("b/token", "t");
  sources.kubeconfig =
      dir.Path("absent") + "::" +
      dir.Write("a/config",
                "\xEF\xBB\xBFusers: null\r\nclusters: [{name: k, cluster: {server: first}}]\r\n") +
      ":" + dir.Write("b/config", R"({"current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "k", "user": "u"}}],
        "clusters": [{"name": "k", "cluster": {"server": "second"}}],
        "users": [{"name": "u", "user": {"tokenFile": "token"}}]})");
  const ClusterConfig config = LoadClusterConfig(sources).value();
  EXPECT_EQ(config.server, "https://first");
  EXPECT_EQ(config.token_file, dir.Path("b/token"));
}

TEST_F(ClusterConfigTest, NoCredentialGoesToAPlainHttpServer) {
  EXPECT_EQ(Load("server: 'https://api.test'", "token: t")->token.Reveal(), "t");
  EXPECT_TRUE(Load("server: 'http://api.test'", "token: t")->token.empty());
}

TEST_F(ClusterConfigTest, APluginGetsItsArgumentsEnvironmentAndCluster) {
  const Command command = Load("server: api.test, insecure-skip-tls-verify: true",
                               "exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: bin/login, "
                               "args: [get token], env: [{name: A, value: b}], provideClusterInfo: true}")
                              .value()
                              .exec.value_or(ExecPlugin())
                              .command;
  EXPECT_EQ(command.arguments, (std::vector<std::string>{dir.Path("conf/bin/login"), "get token"}));
  EXPECT_EQ(command.environment.at("A"), "b");
  EXPECT_EQ(
      ToJson(ParseJson(command.environment.at("KUBERNETES_EXEC_INFO")).value()["spec"]),
      R"({"interactive":false,"cluster":{"server":"https://api.test","insecure-skip-tls-verify":true}})");
}

TEST_F(ClusterConfigTest, APluginGetsTheTerminalOnlyIfThereIsOneAndItWantsIt) {
  const auto plugin = [&](Console console, const std::string& mode) {
    sources.console = console;
    const Command command =
        Load("server: a",
             "exec: {apiVersion: client.authentication.k8s.io/v1, command: c, interactiveMode: " + mode + "}")
            ->exec->command;
    return std::pair(command.attended, command.shares_input);
  };
  EXPECT_EQ(plugin({false, true}, "IfAvailable"), std::pair(false, false));
  EXPECT_EQ(plugin({true, false}, "IfAvailable"), std::pair(true, false));
  EXPECT_EQ(plugin({true, true}, "IfAvailable"), std::pair(true, true));
  EXPECT_EQ(plugin({true, true}, "Never"), std::pair(true, false));
}

TEST_F(ClusterConfigTest, WhatCannotWorkIsRefusedByName) {
  const std::vector<std::array<std::string_view, 3>> cases{
      {"", "", R"(cluster "k": server is missing)"},
      {"server: a, proxy-url: 'socks5://p'", "", "SOCKS"},
      {"server: a, certificate-authority-data: '!'", "", "certificate-authority-data is not base64"},
      {"server: a, certificate-authority-data: YQ==, insecure-skip-tls-verify: true", "", "contradicts"},
      {"server: a, server: b", "", "line 4"},
      {"server: a", "auth-provider: {name: azure}", "kubelogin convert-kubeconfig"},
      {"server: a", "username: u, password: p", "username and password are not supported"},
      {"server: a", "token: t, as: someone", "impersonation"},
      {"server: a", "client-key-data: YQ==", "go together"},
      {"server: a", "tokenFile: absent", "tokenFile: cannot read"},
      {"server: a", "exec: {apiVersion: client.authentication.k8s.io/v1alpha1, command: c}", "v1 or v1beta1"},
      {"server: a", "exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Always}",
       "no terminal"},
  };
  for (const auto& [cluster, user, expected] : cases) {
    const Result<ClusterConfig> config = Load(cluster, user);
    ASSERT_FALSE(config) << expected;
    EXPECT_NE(config.error().message().find(expected), std::string::npos) << config.error().message();
  }
}

}  // namespace
}  // namespace kvsync::kube
