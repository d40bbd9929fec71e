#include "sync/reporter.h"

#include <gtest/gtest.h>

#include "api/revision.h"
#include "tests/support/fake_cluster.h"
#include "tests/support/manual_loop.h"

namespace kvsync::sync {
namespace {

TEST(Reporter, AStatusThatWasWithdrawnUnwrittenIsWrittenWhenReportedAgain) {
  test::ManualLoop loop;
  metrics::Metrics metrics;
  test::FakeCluster cluster(loop, metrics);
  const kube::Name name{"shop", "env"};
  cluster.Put(kube::kExternalSecret, name, "spec: {}");
  const auto stored = [&] {
    loop.Advance(std::chrono::seconds(1));
    return api::ConditionOf(cluster.Get(kube::kExternalSecret, name)["status"], "Ready")["reason"].text();
  };
  Reporter reporter(cluster.services, kube::kExternalSecret, cluster.Get(kube::kExternalSecret, name));
  Status status;
  status.SetOutcome(InvalidSpec("wrong"), "");

  reporter.Report(status);
  reporter.Withdraw();
  EXPECT_EQ(stored(), "");
  reporter.Report(status);
  EXPECT_EQ(stored(), "SecretSyncedError");
}

}  // namespace
}  // namespace kvsync::sync
