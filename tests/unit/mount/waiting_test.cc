#include <prometheus/metric_family.h>

#include <algorithm>

#include "tests/unit/mount/node_fixture.h"

namespace kvsync::mount {
namespace {

using Waiting = Node;

TEST_F(Waiting, AnOutageThatPassesIsWaitedOutWithNoEvent) {
  BreakVault();
  const Call& call = Start(Request("a"));
  loop.Advance(20s);
  EXPECT_EQ(call.said, "");
  azure.fault = nullptr;
  EXPECT_EQ(Await(call), "ok");
  EXPECT_EQ(File("a"), "db@v1");
  EXPECT_EQ(Events(), Words{});
}

TEST_F(Waiting, ThrottlingIsWaitedOutForAsLongAsTheVaultAsks) {
  azure.Inject("kva.test", FakeAzure::VaultError(429, "Throttled", "", {{"retry-after", "30"}}));
  const Call& call = Start(Request("a"));
  loop.Advance(25s);
  EXPECT_EQ(Reads(), 1U);
  azure.fault = nullptr;
  EXPECT_EQ(Await(call), "ok");
}

TEST_F(Waiting, ALateIdentityIsAskedForOnOneBeatHoweverManyWait) {
  azure.Inject("login.test", Respond(400, R"({"error":"invalid_client","error_codes":[70021]})"));
  for (int i = 0; i < 10; ++i) {
    Start(Request(std::to_string(i)));
    loop.Advance(130ms);
  }
  const size_t before = azure.Count("login.test");
  loop.Advance(60s);
  EXPECT_GE(azure.Count("login.test") - before, 29U);
  EXPECT_LE(azure.Count("login.test") - before, 35U);
  azure.fault = nullptr;
  loop.Advance(2500ms);
  for (const Call& call : calls) EXPECT_EQ(call.said, "ok");
}

TEST_F(Waiting, ALastingOutageEndsInItsCauseWithinThePatience) {
  BreakVault();
  const Call& call = Start(Request("a"));
  EXPECT_TRUE(
      Has(Await(call),
          "VaultUnreachable: KeyVaultSecret shop/env: spec.data[0] (db): vault kva.test answered HTTP 503"));
  EXPECT_EQ(call.took, 100s);
}

TEST_F(Waiting, ADeadlineDuringAHangNamesWhoIsSilent) {
  outputs::VolumeRequest request = Request("a");
  request.patience = 3s;
  azure.Inject("kva.test", std::nullopt);
  EXPECT_TRUE(
      Has(Mount(request), "VaultUnreachable: KeyVaultSecret shop/env: vault kva.test has not answered"));
  azure.Inject("login.test", std::nullopt);
  EXPECT_TRUE(
      Has(Mount(request), "signing in as client client (service account shop/app) has had no answer"));

  kube.latency = 1min;
  EXPECT_TRUE(Has(Mount(request), "the API server has not answered for KeyVaultSecret shop/env"));

  kube.latency = {};
  PutClass("usePodIdentity: 'true'");
  azure.Inject("/host/token/", std::nullopt);
  request.attributes = ClassRequest("a").attributes;
  EXPECT_TRUE(Has(Mount(request), "IdentityNotReady: NMI has not answered for pod shop/a"));
}

TEST_F(Waiting, FailuresThatNeedAPersonEndAtOnce) {
  azure.Inject("kva.test", FakeAzure::VaultError(403, "Forbidden"));
  EXPECT_TRUE(Has(Mount(Request("a")), "AccessDenied: "));
  azure.Inject("kva.test", FakeAzure::VaultError(401, "Unauthorized"));
  EXPECT_TRUE(Has(Mount(Request("a")), "CredentialRejected: "));
  azure.fault = nullptr;
  azure.secrets.clear();
  EXPECT_TRUE(Has(Mount(Request("a")), "ObjectNotFound: "));
  for (const Call& call : calls) EXPECT_LT(call.took, 1s);
}

TEST_F(Waiting, AnAbsentApiServerIsWaitedForButAMissingCrdIsNot) {
  const auto healthy = kube.handler;
  kube.handler = [](const kube::Request&) { return test::StatusReply(404, "NotFound"); };
  EXPECT_TRUE(Has(Mount(Request("a")), "the CRD is not installed"));
  EXPECT_LT(calls.back().took, 1s);

  kube.handler = [](const kube::Request&) { return test::StatusReply(503, "ServiceUnavailable"); };
  const Call& call = Start(Request("a"));
  loop.Advance(30s);
  kube.handler = healthy;
  EXPECT_EQ(Await(call), "ok");
}

TEST_F(Waiting, AFailedMountIsPublishedWithItsCauseAndRepeatedOnlyBeforeItExpires) {
  azure.secrets.clear();
  for (int attempt = 0; attempt < 3; ++attempt) ASSERT_NE(Mount(Request("a")), "ok");
  ASSERT_EQ(Events(), Words{"a Warning NotMounted"});
  const Value annotations =
      std::ranges::find(kube.calls, "POST", &kube::Request::method)->body["metadata"]["annotations"];
  EXPECT_EQ(annotations["kvsync.io/reason"].text(), "ObjectNotFound");
  EXPECT_EQ(annotations["kvsync.io/cause"].text(), "ObjectNotFound");
  EXPECT_TRUE(Has(Request("a").target.path, "/" + annotations["kvsync.io/volume"].text() + "/mount"));
  EXPECT_EQ((*ParseJson(annotations["kvsync.io/facts"].text()))["object"].text(), "db");

  loop.Advance(20min);
  ASSERT_NE(Mount(Request("a")), "ok");
  EXPECT_EQ(Events().size(), 2U);
}

TEST_F(Waiting, SuccessAfterAFailedAttemptIsAnnouncedOnceAndBothAreMeasured) {
  azure.secrets.clear();
  ASSERT_NE(Mount(Request("a")), "ok");
  azure.secrets["db"] = {};
  ASSERT_EQ(Mount(Request("a")), "ok");
  ASSERT_EQ(Mount(Request("a")), "ok");
  EXPECT_EQ(Events(), (Words{"a Warning NotMounted", "a Normal Mounted"}));

  Words measured;
  for (const prometheus::MetricFamily& family : azure.metrics.Collect()) {
    for (const prometheus::ClientMetric& sample : family.metric) {
      if (family.name == "kvsync_volumes") measured.push_back(fmt::format("volumes {}", sample.gauge.value));
      if (family.name != "kvsync_mount_duration_seconds" || sample.histogram.sample_count == 0) continue;
      measured.push_back(fmt::format("{} {} {}", sample.label[0].value, sample.label[1].value,
                                     sample.histogram.sample_count));
    }
  }
  std::sort(measured.begin(), measured.end());
  EXPECT_EQ(measured, (Words{"fake ObjectNotFound 1", "fake success 1", "volumes 1"}));
}

TEST_F(Waiting, ACancelledPublishLeavesNothingBehind) {
  BreakVault();
  Call& call = Start(Request("a"));
  loop.Advance(5s);
  call.handle.Cancel();
  loop.Advance(1s);
  const size_t requests = azure.transport.requests.size();
  loop.Advance(1h);
  EXPECT_EQ(call.said, "");
  EXPECT_EQ(volumes->size(), 0U);
  EXPECT_TRUE(kube.watches.empty());
  EXPECT_EQ(azure.transport.requests.size(), requests);
}

TEST_F(Waiting, FilesWrittenForACallerWhoHasGoneAreRemoved) {
  Call& call = Start(Request("a"));
  backend.during_write = [&call] { call.handle.Cancel(); };
  loop.Advance(1s);
  EXPECT_EQ(backend.writes, 1);
  EXPECT_TRUE(backend.targets.empty());
  EXPECT_EQ(volumes->size(), 0U);
}

TEST_F(Waiting, CallersForOneTargetShareOneWriteAndOutlastEachOther) {
  Call& first = Start(Request("a"));
  const Call& second = Start(Request("a"));
  const Call& third = Start(Request("a"));
  loop.Advance(10ms);
  first.handle.Cancel();
  EXPECT_EQ(Await(second), "ok");
  EXPECT_EQ(third.said, "ok");
  EXPECT_EQ(backend.writes, 1);
  EXPECT_EQ(backend.removals, 0);
}

TEST_F(Waiting, AnUnpublishWaitsForTheWriteThatIsRunning) {
  std::string unpublished;
  Handle unpublishing;
  backend.during_write = [&] {
    unpublishing = volumes->Unpublish(backend, Request("a").target.path,
                                      [&](const Result<>& result) { unpublished = Said(result); });
    loop.Advance(1s);
    EXPECT_EQ(backend.removals, 0);
  };
  EXPECT_TRUE(Has(Mount(Request("a")), "unpublished while it was being mounted"));
  loop.Advance(1s);
  EXPECT_EQ(unpublished, "ok");
  EXPECT_TRUE(backend.targets.empty());
}

TEST_F(Waiting, AFailedWriteFailsTheMountAndRemovesNothing) {
  backend.full = true;
  EXPECT_EQ(Mount(Request("a")), "TargetRejected: no space");
  EXPECT_EQ(backend.removals, 0);
}

TEST_F(Waiting, UnpublishNeedsNoEarlierPublish) {
  backend.targets[Request("a").target.path] = {};
  EXPECT_EQ(Unmount("a"), "ok");
  EXPECT_TRUE(backend.targets.empty());
  EXPECT_EQ(volumes->size(), 0U);
}

}  // namespace
}  // namespace kvsync::mount
