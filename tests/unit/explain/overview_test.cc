#include "explain/overview.h"

#include "tests/unit/explain/fixture.h"

namespace kvsync::explain {
namespace {

// Its KeyVault and its KeyVaultSecret have no status, and nobody holds a Lease.
class OverviewTest : public FakeCluster {
 protected:
  OverviewTest() { Put("/api/v1/namespaces/shop", "{metadata: {name: shop}}"); }

  void AnswerPushesWith(int status) {
    Put("/apis/kvsync.io/v1", "{resources: [{name: keyvaultpushes}]}");
    kube.handler = [status, usual = kube.handler](const kube::Request& request) {
      return request.path.ends_with("/keyvaultpushes") ? test::StatusReply(status, "Failure")
                                                       : usual(request);
    };
  }

  void PutExternalSecret(const std::string& name, std::string_view provider) {
    const std::string folder = "/apis/external-secrets.io/v1/namespaces/shop/";
    Put(folder + "secretstores/" + name,
        fmt::format("{{metadata: {{name: {}, namespace: shop}}, spec: {{provider: {{{}: {{}}}}}}}}", name,
                    provider));
    Put(folder + "externalsecrets/" + name,
        fmt::format("{{metadata: {{name: {0}, namespace: shop}}, spec: {{secretStoreRef: {{name: {0}}}}}}}",
                    name));
  }
};

TEST_F(OverviewTest, AKindThatFailsIsUncheckedAndTheOthersAreJudged) {
  AnswerPushesWith(500);
  const Overview overview = TakeOverview(cluster, "shop").value();
  ASSERT_EQ(overview.unchecked.size(), 1U);
  EXPECT_EQ(overview.unchecked[0].kind, "KeyVaultPush");
  EXPECT_EQ(overview.checked, 2U);
}

TEST_F(OverviewTest, ASignInThatIsRefusedEndsTheOverview) {
  AnswerPushesWith(401);
  EXPECT_FALSE(TakeOverview(cluster, "shop"));
}

TEST_F(OverviewTest, OtherProvidersResourcesAreLeftOut) {
  PutExternalSecret("ours", "azurekv");
  PutExternalSecret("theirs", "aws");
  const Overview overview = TakeOverview(cluster, "shop").value();
  Lines subjects;
  for (const Diagnosis& each : overview.groups.back()) subjects.push_back(each.subject);
  EXPECT_EQ(subjects, (Lines{"KeyVault shop/vault", "SecretStore shop/ours", "KeyVaultSecret shop/env",
                             "ExternalSecret shop/ours"}));
}

}  // namespace
}  // namespace kvsync::explain
