#include "tests/unit/mount/node_fixture.h"

namespace kvsync::mount {
namespace {

class Sharing : public Node {
 protected:
  void RunAndDeletePod() {
    ASSERT_EQ(Mount(Request("old")), "ok");
    ASSERT_EQ(Unmount("old"), "ok");
  }
};

TEST_F(Sharing, ThirtyPodsCostOneTokenOneReadAndOneWatchAnObject) {
  for (int i = 0; i < 30; ++i) Start(Request(std::to_string(i)));
  loop.Advance(1s);
  for (int i = 0; i < 30; ++i) EXPECT_EQ(File(std::to_string(i)), "db@v1");
  EXPECT_EQ(azure.tokens_issued, 1);
  EXPECT_EQ(Reads(), 1U);
  EXPECT_EQ(kube.calls.size(), 2U);
  ASSERT_EQ(kube.watches.size(), 2U);
  EXPECT_EQ(kube.watches.front().request.path, "/apis/kvsync.io/v1/namespaces/shop/keyvaultsecrets");
  EXPECT_EQ(kube.watches.front().request.query.at("fieldSelector"), "metadata.name=env");
}

TEST_F(Sharing, TheNextPodCostsNoRequestWithinTheIntervalAndOneReadAfterIt) {
  RunAndDeletePod();
  Rotate();
  ASSERT_EQ(Mount(Request("a")), "ok");
  EXPECT_EQ(File("a"), "db@v1");
  ASSERT_EQ(Unmount("a"), "ok");
  loop.Advance(10min);
  EXPECT_EQ(Reads(), 1U);

  ASSERT_EQ(Mount(Request("b")), "ok");
  EXPECT_EQ(File("b"), "db@v2");
  EXPECT_EQ(azure.tokens_issued, 1);
  EXPECT_EQ(kube.calls.size(), 2U);
}

TEST_F(Sharing, ARefreshAskedForBetweenPodsIsNotLost) {
  RunAndDeletePod();
  Rotate();
  PutResource("", "annotations: {kvsync.io/refresh: now}");
  ASSERT_EQ(Mount(Request("a")), "ok");
  EXPECT_EQ(File("a"), "db@v2");
  ASSERT_EQ(Mount(Request("b")), "ok");
  EXPECT_EQ(Reads(), 2U);
}

TEST_F(Sharing, AReplacementPodStartsFromTheCacheInAnOutageAndCatchesUp) {
  RunAndDeletePod();
  loop.Advance(30min);
  BreakVault();
  ASSERT_EQ(Mount(Request("a")), "ok");
  EXPECT_EQ(File("a"), "db@v1");
  loop.Advance(5min);
  EXPECT_EQ(Events(), Words{"a Warning ServedFromCache"});
  azure.fault = nullptr;
  Rotate();
  loop.Advance(61s);
  EXPECT_EQ(File("a"), "db@v2");
}

TEST_F(Sharing, TheCacheServesNamedAndFoundObjectsAsTheLastRotationLeftThem) {
  azure.secrets["api"] = {};
  Put(kube::kKeyVaultSecret, {"shop", "env"},
      "spec: {vaultRef: {name: vault}, data: [{key: DB, objectName: db}], "
      "dataFrom: [{find: {nameRegex: api}}]}");
  ASSERT_EQ(Mount(Request("old")), "ok");
  Rotate();
  loop.Advance(61s);
  ASSERT_EQ(Unmount("old"), "ok");
  loop.Advance(30min);
  azure.Inject("kva.test", std::nullopt);
  ASSERT_EQ(Mount(Request("a")), "ok");
  EXPECT_EQ(File("a") + File("a", "api"), "db@v2api@v1");
}

TEST_F(Sharing, AFailingReadIsNotRetriedForNobodyButIsForTheNextPod) {
  ASSERT_EQ(Mount(Request("old")), "ok");
  BreakVault();
  loop.Advance(5min);
  ASSERT_EQ(Unmount("old"), "ok");
  const size_t reads = Reads();
  loop.Advance(10min);
  EXPECT_EQ(Reads(), reads);
  azure.fault = nullptr;
  Rotate();
  ASSERT_EQ(Mount(Request("a")), "ok");
  EXPECT_EQ(File("a"), "db@v2");
}

TEST_F(Sharing, AnOptionalObjectThatWasAbsentForAnEarlierPodIsStillPolled) {
  Put(kube::kKeyVaultSecret, {"shop", "env"},
      "spec: {vaultRef: {name: vault}, data: [{key: DB, objectName: later, optional: true}]}");
  RunAndDeletePod();
  loop.Advance(10s);
  ASSERT_EQ(Mount(Request("a")), "ok");
  azure.secrets["later"] = {};
  loop.Advance(61s);
  EXPECT_EQ(File("a"), "later@v1");
}

TEST_F(Sharing, AfterARefusalTheCacheHasNothingToGive) {
  RunAndDeletePod();
  loop.Advance(2min);
  azure.Inject("kva.test", FakeAzure::VaultError(403, "Forbidden"));
  EXPECT_TRUE(Has(Mount(Request("a")), "AccessDenied: "));
  EXPECT_TRUE(kube.watches.empty());
  BreakVault();
  EXPECT_TRUE(Has(Mount(Request("a")), "VaultUnreachable: "));
}

TEST_F(Sharing, AValueThatDoesNotRenderIsNotKeptForTheNextAttempt) {
  Put(kube::kKeyVaultSecret, {"shop", "env"},
      "spec: {vaultRef: {name: vault}, data: [{key: DB, objectName: db, decode: hex}]}");
  EXPECT_TRUE(Has(Mount(Request("a")), "InvalidValue: "));
  EXPECT_TRUE(Has(Mount(Request("a")), "InvalidValue: "));
  EXPECT_EQ(Reads(), 2U);
}

TEST_F(Sharing, AfterMaxStaleNothingIsLeft) {
  RunAndDeletePod();
  loop.Advance(61min);
  EXPECT_TRUE(kube.watches.empty());
  const size_t requests = azure.transport.requests.size();
  loop.Advance(24h);
  EXPECT_EQ(azure.transport.requests.size(), requests);
  BreakVault();
  EXPECT_TRUE(Has(Mount(Request("a")), "VaultUnreachable: "));
}

TEST_F(Sharing, WhatIsKeptForNobodyIsBounded) {
  for (size_t i = 0; i < RetainedContent::kMaxItems + 10; ++i) {
    const std::string name = fmt::format("env{}", i);
    Put(kube::kKeyVaultSecret, {"shop", name},
        "spec: {vaultRef: {name: vault}, data: [{key: DB, objectName: db}]}");
    outputs::VolumeRequest request = Request("a");
    request.attributes["keyVaultSecret"] = name;
    ASSERT_EQ(Mount(request), "ok");
    ASSERT_EQ(Unmount("a"), "ok");
  }
  EXPECT_EQ(kube.watches.size(), RetainedContent::kMaxItems + 1);
}

TEST_F(Sharing, AFlexVolumeIsForgottenOnceUnmountedButItsValuesServeTheNext) {
  backend.rotating = false;
  const auto flex = [this](const std::string& pod) {
    outputs::VolumeRequest request = Request(pod);
    request.format = outputs::VolumeRequest::Format::kFlex;
    request.attributes = {{"keyvaultname", "kva"},
                          {"tenantid", "tenant"},
                          {"cloudname", "Test"},
                          {"keyvaultobjectnames", "db"},
                          {"keyvaultobjecttypes", "secret"}};
    request.secret = {{"clientid", SecretBytes("id")}, {"clientsecret", SecretBytes("pw")}};
    return request;
  };
  ASSERT_EQ(Mount(flex("a")), "ok");
  backend.targets.clear();
  loop.Advance(30min);
  EXPECT_EQ(volumes->size(), 0U);
  EXPECT_EQ(Reads(), 1U);
  EXPECT_TRUE(kube.calls.empty());

  BreakVault();
  ASSERT_EQ(Mount(flex("b")), "ok");
  EXPECT_EQ(File("b", "db"), "db@v1");
  EXPECT_EQ(Events(), Words{"b Warning ServedFromCache"});
}

TEST_F(Sharing, ANamespaceThatHasSpentItsBudgetCanNeitherMountNorGrow) {
  const auto declare = [this](int keys) {
    Words entries;
    for (int i = 0; i < keys; ++i) entries.push_back(fmt::format("{{key: K{}, objectName: db}}", i));
    Put(kube::kKeyVaultSecret, {"shop", "env"},
        fmt::format("spec: {{vaultRef: {{name: vault}}, data: [{}]}}", Join(entries, ",")));
  };
  declare(128);  // half a MiB, in pages
  for (int i = 0; i < 96; ++i) ASSERT_EQ(Mount(Request(std::to_string(i))), "ok");
  EXPECT_TRUE(
      Has(Mount(Request("a")), "TargetRejected: the volumes of namespace shop would take more than 48 MiB"));
  ASSERT_EQ(Unmount("0"), "ok");
  EXPECT_EQ(Mount(Request("a")), "ok");

  declare(129);
  loop.Advance(1s);
  EXPECT_EQ(File("a", "K127") + File("a", "K128"), "db@v1(none)");
  EXPECT_TRUE(Has(Events().back(), "Warning TargetRejected"));
}

TEST(MemoryQuota, AFullNodeOfPodsFromOneNamespaceFitsWithAHundredTinyFilesEach) {
  api::Files files;
  for (int i = 0; i < 100; ++i) files[std::to_string(i)] = {SecretBytes("x")};
  MemoryQuota quota;
  std::list<MemoryQuota::Share> pods;
  for (int i = 0; i < 110; ++i) ASSERT_TRUE(pods.emplace_back(quota).Claim("shop", files)) << i;
}

TEST(MemoryQuota, NamespacesTogetherStayWithinTheNodes) {
  MemoryQuota budget;
  const api::Files full{{"a", {SecretBytes(std::string(MemoryQuota::kNodeBytes / 4, 'x'))}}};
  std::list<MemoryQuota::Share> shares;
  for (const char* ns : {"a", "b", "c", "d"})
    ASSERT_EQ(Said(shares.emplace_back(budget).Claim(ns, full)), "ok");
  EXPECT_EQ(Said(shares.front().Claim("a", full)), "ok");
  MemoryQuota::Share last(budget);
  EXPECT_TRUE(Has(Said(last.Claim("e", {{"a", {}}})), "more than 128 MiB"));
  shares.pop_front();
  EXPECT_EQ(Said(last.Claim("e", full)), "ok");
}

TEST_F(Sharing, AVolumeThatWentWithoutAWordIsForgotten) {
  ASSERT_EQ(Mount(Request("a")), "ok");
  loop.Advance(1h);
  backend.targets.clear();
  loop.Advance(11min);
  EXPECT_EQ(volumes->size(), 0U);
}

}  // namespace
}  // namespace kvsync::mount
