#include "config/settings.h"

#include "base/file.h"
#include "tests/support/results.h"

namespace kvsync::config {
namespace {

using test::Has;
using test::Said;

auto Scalars(const Settings& s) {
  return std::tuple(s.log_level, s.metrics_address, s.ns, s.ca_file, s.max_stale, s.request_timeout,
                    s.vault_max_in_flight, s.kubernetes_max_in_flight, s.restart_enabled,
                    s.restart_max_concurrent, s.reloader_annotations, s.sync_provider_classes,
                    s.external_secrets, s.external_controller_class, s.secrets_store_driver,
                    s.flex_plugin_dir, s.pod_identity, s.nmi_port, s.vault_budget, s.node_poll_budget,
                    s.relist_interval, s.lease_name, s.lease_duration, s.namespaces,
                    s.shard.requirements.size(), s.vault_max_connections, s.azure_cloud, s.azure_tenant_id);
}

TEST(Settings, TheAnnotatedFileStatesEveryDefault) {
  Settings settings{LogLevel::kError,
                    "x",
                    "x",
                    "x",
                    {},
                    {},
                    {},
                    {},
                    0,
                    0,
                    0,
                    false,
                    0,
                    true,
                    false,
                    true,
                    "x",
                    true,
                    "x",
                    true,
                    0,
                    0,
                    {},
                    "x",
                    {},
                    {"x"},
                    {{{"x"}}},
                    0};
  settings.clouds = plan::BuiltInClouds();
  settings.azure_cloud = settings.azure_tenant_id = "x";
  ASSERT_EQ(Said(ApplyYaml(ReadFile("config/kvsync.yaml")->Reveal(), settings)), "ok");
  EXPECT_EQ(Scalars(settings), Scalars(Settings()));
}

TEST(Settings, AFileOfCommentsChangesNothing) {
  Settings settings;
  EXPECT_EQ(Said(ApplyYaml("# nothing\r\n", settings)), "ok");
  EXPECT_EQ(Scalars(settings), Scalars(Settings()));
}

TEST(Settings, FaultsNameTheLineAndTheKey) {
  Settings settings;
  EXPECT_TRUE(Has(Said(ApplyYaml("vault:\n  maxInflight: 3", settings)),
                  "line 2: vault.maxInflight: unknown field; did you mean maxInFlight?"));
  EXPECT_TRUE(Has(Said(ApplyYaml("\nmaxStale: soon", settings)), "line 2: maxStale: must be a duration"));
  EXPECT_TRUE(Has(Said(ApplyYaml("vault: {maxInFlight: 0}", settings)), "must be at least 1"));
  EXPECT_TRUE(
      Has(Said(ApplyYaml("clouds: [{name: a, vaultSuffix: b, authority: 'http://c'}]", settings)), "https"));
  EXPECT_TRUE(Has(Said(ApplyOverride("metricsAddress", "8080", settings)), "HOST:PORT"));
  EXPECT_TRUE(Has(Said(ApplyYaml("lease: {duration: 2s}", settings)), "must be at least 3s"));
  EXPECT_TRUE(Has(Said(ApplyYaml("lease: {duration: 11m}", settings)), "must be at most 10m"));
  EXPECT_TRUE(
      Has(Said(ApplyYaml("\nscope: {selector: a b}", settings)), "line 2: scope.selector: cannot read"));
  EXPECT_TRUE(Has(Said(ApplyYaml("scope: {namespaces: [team-*]}", settings)), "scope.namespaces[0]"));
  EXPECT_TRUE(Has(Said(ApplyYaml("azure: {cloud: Germany}", settings)),
                  "azure.cloud: Germany is not a configured cloud"));
}

TEST(Settings, ACloudIsAddedOrReplacesTheOneWithItsSuffix) {
  Settings settings;
  ASSERT_EQ(Said(ApplyYaml(R"(clouds:
- {name: Stack, vaultSuffix: .Vault.Stack.Example, authority: "https://login.stack.example/",
   queueSuffix: .Queue.Stack.Example}
- {name: Mine, vaultSuffix: vault.azure.cn, authority: "https://login.mine.example"})",
                           settings)),
            "ok");
  ASSERT_EQ(settings.clouds.size(), 4U);
  EXPECT_EQ(settings.clouds[2].vault_resource, "https://vault.stack.example");
  EXPECT_EQ(settings.clouds[2].authority, "https://login.stack.example");
  EXPECT_EQ(settings.clouds[2].queue_suffix, "queue.stack.example");
  EXPECT_EQ(settings.clouds[3].name, "Mine");
  EXPECT_EQ(settings.clouds[3].queue_suffix, "");
}

TEST(Settings, AnAuthorityOfAnotherCloudLeavesThePublicOneAlone) {
  Settings settings;
  ASSERT_TRUE(ApplyAuthorityHost("https://login.microsoftonline.us", settings));
  EXPECT_EQ(settings.clouds[0].authority, "https://login.microsoftonline.com");
  ASSERT_TRUE(ApplyAuthorityHost("https://login.example", settings));
  EXPECT_EQ(settings.clouds[0].authority, "https://login.example");
  EXPECT_FALSE(ApplyAuthorityHost("http://login.example", settings));
}

}  // namespace
}  // namespace kvsync::config
