#include "api/revision.h"
#include "tests/unit/mount/node_fixture.h"

namespace kvsync::mount {
namespace {

using Rotation = Node;

TEST_F(Rotation, ANewVersionArrivesWithinTheIntervalAndTheOldOneIsThenSweptOnce) {
  ASSERT_EQ(Mount(Request("a")), "ok");
  loop.Advance(10min);
  EXPECT_EQ(backend.writes, 1);
  Rotate();
  loop.Advance(61s);
  EXPECT_EQ(File("a"), "db@v2");
  loop.Advance(10min);
  EXPECT_EQ(backend.writes, 3);
  EXPECT_EQ(Events(), Words{"a Normal Rotated"});
}

TEST_F(Rotation, ARepublishCostsNoRequestEvenWithANewToken) {
  ASSERT_EQ(Mount(Request("a")), "ok");
  loop.Advance(5s);
  const auto cost = [this] {
    return std::tuple(kube.calls.size(), azure.transport.requests.size(), backend.writes);
  };
  const auto before = cost();
  EXPECT_EQ(Mount(Request("a")), "ok");
  loop.Advance(5s);
  EXPECT_EQ(cost(), before);
}

TEST_F(Rotation, ASpecChangeReachesTheFilesWithTheirModes) {
  ASSERT_EQ(Mount(Request("a")), "ok");
  Put(kube::kKeyVaultSecret, {"shop", "env"},
      "spec: {vaultRef: {name: vault}, data: [{key: DB, objectName: db}, {key: K, objectName: db, mode: "
      "256}]}");
  loop.Advance(1s);
  const api::Files& files = backend.targets.begin()->second;
  EXPECT_EQ(files.at("DB").mode, 0644);
  EXPECT_EQ(files.at("K").mode, 0400);
  EXPECT_EQ(Reads(), 1U);
}

TEST_F(Rotation, NoFailureTouchesTheFilesOrFailsARepublishAndEachIsToldOnce) {
  ASSERT_EQ(Mount(Request("a")), "ok");
  const auto endure = [this] {
    loop.Advance(5min);
    EXPECT_EQ(Mount(Request("a")), "ok");
    EXPECT_EQ(File("a"), "db@v1");
  };
  BreakVault();
  endure();
  azure.Inject("kva.test", FakeAzure::VaultError(403, "Forbidden"));
  endure();
  Delete(kube::kKeyVaultSecret, {"shop", "env"});
  endure();

  azure.fault = nullptr;
  Rotate();
  PutResource();
  loop.Advance(1s);
  EXPECT_EQ(File("a"), "db@v2");
  EXPECT_EQ(Events(), (Words{"a Warning VaultUnreachable", "a Warning AccessDenied",
                             "a Warning VaultRefNotFound", "a Normal Rotated", "a Normal Synced"}));
}

TEST_F(Rotation, AFailedWriteIsRetried) {
  ASSERT_EQ(Mount(Request("a")), "ok");
  backend.full = true;
  Rotate();
  loop.Advance(5min);
  EXPECT_EQ(File("a"), "db@v1");
  backend.full = false;
  loop.Advance(61s);
  EXPECT_EQ(File("a"), "db@v2");
  EXPECT_EQ(Events(), (Words{"a Warning TargetRejected", "a Normal Rotated", "a Normal Synced"}));
}

TEST_F(Rotation, TheRefreshAnnotationForcesOneReadForAllVolumes) {
  ASSERT_EQ(Mount(Request("a")), "ok");
  ASSERT_EQ(Mount(Request("b")), "ok");
  Rotate();
  PutResource("", "annotations: {kvsync.io/refresh: now}");
  loop.Advance(1s);
  EXPECT_EQ(File("a") + File("b"), "db@v2db@v2");
  EXPECT_EQ(Reads(), 2U);
}

TEST_F(Rotation, AnIntervalOfZeroReadsAtTheMountAndWhenAskedOnly) {
  PutResource("refreshInterval: 0s");
  ASSERT_EQ(Mount(Request("a")), "ok");
  ASSERT_EQ(Mount(Request("b")), "ok");
  Rotate();
  loop.Advance(1h);
  EXPECT_EQ(Mount(Request("a")), "ok");
  EXPECT_EQ(Reads(), 1U);

  ASSERT_EQ(Mount(Request("c")), "ok");
  loop.Advance(1min);
  EXPECT_EQ(File("a") + File("c"), "db@v1db@v2");

  Restart();
  EXPECT_EQ(Mount(Request("a")), "ok");
  loop.Advance(1h);
  EXPECT_EQ(File("a"), "db@v1");
  PutResource("refreshInterval: 0s", "annotations: {kvsync.io/refresh: now}");
  loop.Advance(2s);
  EXPECT_EQ(File("a"), "db@v2");
}

TEST_F(Rotation, AClassFollowsItsIntervalAnnotation) {
  PutClass("clientID: client", "annotations: {kvsync.io/refresh-interval: 0s}");
  ASSERT_EQ(Mount(ClassRequest("a")), "ok");
  ASSERT_EQ(Mount(ClassRequest("b")), "ok");
  loop.Advance(1h);
  EXPECT_EQ(Reads(), 1U);

  PutClass("clientID: client", "annotations: {kvsync.io/refresh-interval: 5s}");
  loop.Advance(1s);
  Rotate();
  loop.Advance(6s);
  EXPECT_EQ(File("a"), "db@v2");
}

TEST_F(Rotation, ItResumesAtTheFirstRepublishAfterARestartWhateverIsDown) {
  ASSERT_EQ(Mount(Request("a")), "ok");
  Restart();
  BreakVault();
  EXPECT_EQ(Mount(Request("a")), "ok");
  EXPECT_EQ(calls.back().took, 0s);
  loop.Advance(5min);
  EXPECT_EQ(File("a"), "db@v1");
  azure.fault = nullptr;
  Rotate();
  loop.Advance(65s);
  EXPECT_EQ(File("a"), "db@v2");
}

TEST_F(Rotation, OneLaggingReadAfterARestartDoesNotBringBackAnOldVersion) {
  Rotate();
  ASSERT_EQ(Mount(Request("a")), "ok");
  Restart();
  azure.secrets["db"] = {};
  ASSERT_EQ(Mount(Request("a")), "ok");
  ASSERT_EQ(Reads(), 2U);
  Rotate();
  for (int i = 0; i < 50; ++i) {
    EXPECT_EQ(File("a"), "db@v2");
    loop.Advance(100ms);
  }
}

TEST_F(Rotation, ATargetThatWasEmptiedIsFilledAtTheNextPublishAndNotBefore) {
  ASSERT_EQ(Mount(Request("a")), "ok");
  backend.targets.clear();
  EXPECT_EQ(Mount(Request("a")), "ok");
  EXPECT_EQ(File("a"), "db@v1");

  backend.targets.clear();
  Rotate();
  loop.Advance(11min);
  EXPECT_TRUE(backend.targets.empty());
  EXPECT_EQ(volumes->size(), 0U);
}

TEST_F(Rotation, SystemErrorsNeverRemoveAVolumeInUseOrFailItsRepublish) {
  ASSERT_EQ(Mount(Request("a")), "ok");
  backend.blind = backend.full = true;
  Rotate();
  for (int i = 0; i < 20; ++i) {
    loop.Advance(1min);
    EXPECT_EQ(Mount(Request("a")), "ok");
  }
  backend.blind = backend.full = false;
  loop.Advance(61s);
  EXPECT_EQ(File("a"), "db@v2");

  Restart();
  backend.blind = backend.full = true;
  EXPECT_EQ(Mount(Request("a")), "TargetRejected: no space");
  loop.Advance(1min);
  EXPECT_EQ(backend.removals, 0);
}

TEST_F(Rotation, TheReplacedVersionIsSweptEvenWhileRotationFails) {
  ASSERT_EQ(Mount(Request("a")), "ok");
  Rotate();
  PutResource("", "annotations: {kvsync.io/refresh: now}");
  loop.Advance(1s);
  ASSERT_EQ(backend.writes, 2);
  Delete(kube::kKeyVaultSecret, {"shop", "env"});
  loop.Advance(1min);
  EXPECT_EQ(backend.writes, 3);
  EXPECT_EQ(File("a"), "db@v2");
}

class Following : public Node {
 protected:
  void Deliver(const std::string& version, UnixSeconds created, const std::string& reason = "Synced",
               int64_t generation = 1) {
    const api::Versions versions{{.vault = "kva.test", .name = "db", .version = version, .created = created}};
    Put(kube::kKeyVaultSecret, {"shop", "env"},
        fmt::format("spec: {{vaultRef: {{name: vault}}, data: [{{key: DB, objectName: db}}]}}, "
                    "status: {{revision: '{}', objects: {}, conditions: [{{type: Ready, reason: {}}}]}}",
                    api::Revision("u", 1, versions), ToJson(api::VersionsToValue(versions)), reason),
        fmt::format("uid: u, generation: {}", generation));
  }

  void SetUp() override {
    Deliver("v1", 100);
    ASSERT_EQ(Mount(Request("a")), "ok");
  }
};

TEST_F(Following, ANodeReadsOnANewRevisionAndHourly) {
  Rotate();
  loop.Advance(30min);
  EXPECT_EQ(Reads(), 1U);
  Deliver("v2", 200);
  loop.Advance(6s);
  EXPECT_EQ(File("a"), "db@v2");
  EXPECT_EQ(Reads(), 2U);
  azure.secrets["db"] = {"v3", 300};
  loop.Advance(1h);
  EXPECT_EQ(File("a"), "db@v3");
}

TEST_F(Following, ANodeOutlastsAReplicaThatLags) {
  Deliver("v2", 200);
  loop.Advance(20s);
  Rotate();
  loop.Advance(30s);
  EXPECT_EQ(File("a"), "db@v2");
}

TEST_F(Following, ANodePollsWhileTheControllerIsStuck) {
  Deliver("v1", 100, "TargetConflict");
  Rotate();
  loop.Advance(61s);
  EXPECT_EQ(File("a"), "db@v2");
}

TEST_F(Following, ANodePollsWhileTheRecordIsOfAnotherSpec) {
  Deliver("v1", 100, "Synced", 2);
  Rotate();
  loop.Advance(61s);
  EXPECT_EQ(File("a"), "db@v2");
}

TEST_F(Following, NodesDoNotPileOntoAThrottledVault) {
  Deliver("v1", 100, "Throttled");
  loop.Advance(30min);
  EXPECT_EQ(Reads(), 1U);
}

TEST_F(Following, ARevisionAloneDeliversNothing) {
  azure.Inject("/secrets/", FakeAzure::VaultError(403, "Forbidden"));
  Rotate();
  Deliver("v2", 200);
  loop.Advance(1min);
  EXPECT_EQ(File("a"), "db@v1");
  EXPECT_TRUE(Has(Mount(Request("b")), "AccessDenied"));
}

}  // namespace
}  // namespace kvsync::mount
