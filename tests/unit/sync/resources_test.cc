// The resource classes, driven through the Controller that connects them.

#include "tests/unit/sync/fixture.h"

namespace kvsync::sync {
namespace {

TEST_F(Resources, ANewOneCostsTwoWritesAndARestartNone) {
  const size_t before = cluster.Writes();
  PutResource();
  EXPECT_EQ(cluster.DataOf(env), "DB=db@v1");
  EXPECT_EQ(Reason(), "Synced");
  EXPECT_EQ(cluster.Writes(), before + 2);
  Restart();
  loop.Advance(10min);
  EXPECT_EQ(cluster.Writes(), before + 2);
}

TEST_F(Resources, ARotationReachesTheSecretTheStatusAndAnEvent) {
  PutResource();
  Rotate();
  loop.Advance(5min);
  EXPECT_EQ(cluster.DataOf(env), "DB=db@v2");
  EXPECT_EQ(StatusOf(kube::kKeyVaultSecret, env).objects->at(0).version, "v2");
  EXPECT_EQ(cluster.event_reasons, std::vector<std::string>{"Rotated"});
}

TEST_F(Resources, WithNoIntervalOnlyAForcedRefreshRotates) {
  PutResource("refreshInterval: 0s");
  Rotate();
  Restart();
  loop.Advance(10min);
  EXPECT_EQ(cluster.DataOf(env), "DB=db@v1");
  PutResource("refreshInterval: 0s", "annotations: {kvsync.io/refresh: now}");
  EXPECT_EQ(cluster.DataOf(env), "DB=db@v2");
  EXPECT_EQ(StatusOf(kube::kKeyVaultSecret, env).answers.refresh, "now");
}

TEST_F(Resources, AFaultyTemplateStallsAndKeepsTheSecret) {
  PutResource();
  PutResource("target: {template: {data: {A: '{{ nothing }}'}}}");
  EXPECT_EQ(Reason(), "InvalidSpec");
  EXPECT_TRUE(StatusOf(kube::kKeyVaultSecret, env).stalled);
  EXPECT_EQ(cluster.DataOf(env), "DB=db@v1");
}

TEST_F(Resources, PolicyNoneReadsAndWritesNoSecret) {
  PutResource("target: {policy: None}");
  EXPECT_EQ(Reason(), "Synced");
  EXPECT_EQ(cluster.Writes("/secrets/"), 0U);
}

TEST_F(Resources, LosingTheCredentialShowsOnBothAndEndsRepairs) {
  PutResource();
  cluster.Delete(kube::kSecret, {"shop", "sp"});
  loop.Advance(5s);
  EXPECT_EQ(StatusOf(kube::kKeyVault, vault).reason, "CredentialNotFound");
  EXPECT_EQ(Reason(), "CredentialNotFound");
  EXPECT_EQ(cluster.DataOf(env), "DB=db@v1");
  cluster.Delete(kube::kSecret, env);
  loop.Advance(5s);
  EXPECT_EQ(cluster.DataOf(env), "(none)");
  PutCredential();
  loop.Advance(5s);
  EXPECT_TRUE(StatusOf(kube::kKeyVault, vault).ready);
  EXPECT_EQ(cluster.DataOf(env), "DB=db@v1");
}

TEST_F(Resources, AVaultShowsWhatFailsAllItsReads) {
  PutResource();
  azure.Inject("kva.test", test::FakeAzure::VaultError(403, "Forbidden", "ForbiddenByFirewall"));
  loop.Advance(5min);
  EXPECT_EQ(StatusOf(kube::kKeyVault, vault).reason, "FirewallBlocked");
  azure.fault = nullptr;
  loop.Advance(5min);
  EXPECT_TRUE(StatusOf(kube::kKeyVault, vault).ready);
}

TEST_F(Resources, AClusterOneFollowsNamespacesAndNamesTheOneThatFails) {
  const kube::Name name{.name = "env"};
  cluster.Put(kube::kClusterKeyVault, {.name = "shared"},
              fmt::format("spec: {{{}, allow: [{{namespaces: [shop]}}]}}", VaultSpec("namespace: shop")));
  cluster.Put(kube::kClusterKeyVaultSecret, name,
              "spec: {namespaceSelector: {matchLabels: {team: a}}, secret: {vaultRef: {kind: "
              "ClusterKeyVault, name: shared}, data: [{key: DB, objectName: db}]}}");
  loop.Advance(5s);
  EXPECT_EQ(cluster.DataOf(env), "DB=db@v1");
  cluster.Put(kube::kNamespace, {.name = "ops"}, "", "labels: {team: a}");
  loop.Advance(5s);
  const Status status = StatusOf(kube::kClusterKeyVaultSecret, name);
  EXPECT_EQ(status.ready_namespaces, 1);
  EXPECT_TRUE(test::Has(status.message, "namespace ops: ClusterKeyVault shared does not admit"));
  EXPECT_EQ(cluster.DataOf({"ops", "env"}), "(none)");
}

TEST_F(Resources, AClassSignsInAsItsPodAndAFaultyItemSparesTheOthers) {
  PutClassAndPod("csi.kvsync.io");
  EXPECT_EQ(cluster.DataOf(env), "DB=db@v1");
  EXPECT_EQ(cluster.event_reasons, std::vector<std::string>{"InvalidSpec"});
  // The Secret records the pod's credential, so it goes on rotating with no pod left.
  cluster.Delete(kube::kPod, {"shop", "pod"});
  Rotate();
  Restart();
  loop.Advance(5min);
  EXPECT_EQ(cluster.DataOf(env), "DB=db@v2");
}

TEST_F(Resources, AClassOfAnotherDriverIsLeftAlone) {
  PutClassAndPod("other.example");
  EXPECT_EQ(cluster.DataOf(env), "(none)");
  EXPECT_TRUE(cluster.event_reasons.empty());
}

}  // namespace
}  // namespace kvsync::sync
