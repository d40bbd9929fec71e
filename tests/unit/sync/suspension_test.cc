#include "tests/unit/sync/versioned.h"

namespace kvsync::sync {
namespace {

using Suspension = Versioned;

TEST_F(Suspension, KeepsTheVersionsAndTheSpecThroughRestartsAndRepairs) {
  Add("api");
  Declare(plain);
  const std::string revision = Reported().revision;
  Declare("suspend: true, data: [{key: API, objectName: api}]");
  const UnixSeconds since = Reported().rotation().suspended_since;
  EXPECT_NE(since, 0);
  Publish("db");
  Request("refresh");
  Restart();
  cluster.Delete(kube::kSecret, env);
  loop.Advance(5s);
  EXPECT_EQ(State(), "DB=db1 Synced");
  EXPECT_EQ(Reported().rotation().suspended_since, since);
  EXPECT_EQ(Reported().data_revision, revision);
  EXPECT_EQ(Reported().history.Unpack().size(), 1);

  Declare("data: [{key: API, objectName: api}]");
  EXPECT_EQ(State(), "API=api1 Synced");
  EXPECT_EQ(Reported().rare, nullptr);
}

TEST_F(Suspension, WhileNoControllerRunsRestartsNoWorkload) {
  Declare(plain);
  const std::string revision = Reported().revision;
  controller.reset();
  Add("db");
  Declare("suspend: true, " + plain);
  Restart();
  EXPECT_EQ(State(), "DB=db1 Synced");
  EXPECT_EQ(Reported().data_revision, revision);
}

TEST_F(Suspension, WithAnEditThatNoControllerSawChangesNothing) {
  Declare(plain);
  controller.reset();
  Declare("suspend: true, data: [{key: OTHER, objectName: db}]");
  Restart();
  EXPECT_EQ(State(), "DB=db1 InvalidSpec");
  Declare("suspend: true, " + plain);
  EXPECT_EQ(State(), "DB=db1 Synced");
}

TEST_F(Suspension, FromTheStartDeliversOnce) {
  Declare("suspend: true, " + plain);
  Publish("db");
  EXPECT_EQ(State(), "DB=db1 Synced");
}

TEST_F(Suspension, NeitherAddsNorDropsWhatFindMatches) {
  Add("api");
  Declare("suspend: true, dataFrom: [{find: {}}]");
  Publish("new");
  EXPECT_EQ(State(), "api=api1 db=db1 Synced");
  stored["api"][0].enabled = false;
  loop.Advance(70s);
  EXPECT_EQ(State(), "api=api1 db=db1 ObjectDisabled");
  cluster.Delete(kube::kSecret, env);
  loop.Advance(70s);
  EXPECT_EQ(cluster.DataOf(env), "(none)");
}

TEST_F(Suspension, DuringAnOutageStillRepairs) {
  Declare(plain);
  down = true;
  loop.Advance(3min);
  Declare("suspend: true, " + plain);
  cluster.Delete(kube::kSecret, env);
  loop.Advance(1min);
  EXPECT_EQ(cluster.DataOf(env), "DB=db1");
  EXPECT_NE(Reported().rotation().suspended_since, 0);
}

TEST_F(Suspension, StillAppliesOnDelete) {
  Declare("suspend: true, " + plain);
  ASSERT_FALSE(cluster.Get(kube::kSecret, env)["metadata"]["ownerReferences"].children().empty());
  Declare("suspend: true, target: {onDelete: Retain}, " + plain);
  EXPECT_TRUE(cluster.Get(kube::kSecret, env)["metadata"]["ownerReferences"].children().empty());
}

}  // namespace
}  // namespace kvsync::sync
