// The history, and rollbacks on request.

#include "tests/unit/sync/versioned.h"

namespace kvsync::sync {
namespace {

using Rollback = Versioned;
using test::Has;

TEST_F(Rollback, TheHistoryHasTheLastFiveChangesOfData) {
  Declare(plain);
  for (int i = 0; i < 5; ++i) Publish("db");
  Declare("refreshInterval: 30s, " + plain);
  const api::PastDeliveries history = Reported().history.Unpack();
  ASSERT_EQ(history.size(), 5);
  EXPECT_EQ(history[0].versions->at(0).version, "db6");
  EXPECT_EQ(history[0].replaced.at(0).version, "db5");
  EXPECT_EQ(history[0].keys, std::vector<std::string>{"DB"});
  EXPECT_EQ(history[4].versions->at(0).version, "db2");
}

TEST_F(Rollback, StepsBackSurvivesARestartAndEndsWithANewerVersion) {
  Declare(plain);
  Publish("db");
  Publish("db");
  Request("rollback");
  EXPECT_EQ(State(), "DB=db2 RolledBack");
  Request("rollback");
  const size_t writes = cluster.Writes();
  Restart();
  loop.Advance(2h);
  EXPECT_EQ(State(), "DB=db1 RolledBack");
  EXPECT_EQ(cluster.Writes(), writes);

  Request("rollback");
  EXPECT_TRUE(Has(Reported().rotation().rollback_error, "no earlier delivery"));
  Publish("db");
  EXPECT_EQ(State(), "DB=db4 Synced");
  EXPECT_EQ(Reported().rare, nullptr);
}

TEST_F(Rollback, EndsWithAnEditOrARefreshButNotWithASuspension) {
  Declare(plain);
  Publish("db");
  Declare("suspend: true, " + plain);
  Request("rollback");
  Request("refresh");
  Declare(plain);
  EXPECT_EQ(State(), "DB=db1 RolledBack");
  Request("refresh");
  EXPECT_EQ(State(), "DB=db2 Synced");
  Request("rollback");
  Declare("refreshInterval: 30s, " + plain);
  EXPECT_EQ(State(), "DB=db2 Synced");
}

TEST_F(Rollback, LetsOtherObjectsRotateAndFreesAPairTogether) {
  Add("user");
  Add("api");
  Declare("dataFrom: [{find: {}}]");
  Add("user");
  Publish("db");
  Request("rollback");
  Publish("api");
  EXPECT_EQ(State(), "api=api2 db=db1 user=user1 RolledBack");
  Publish("db");
  EXPECT_EQ(State(), "api=api2 db=db3 user=user2 Synced");
}

TEST_F(Rollback, ANewVersionOfOneObjectDoesNotBringBackAnothersFromAnotherDelivery) {
  Add("api");
  Declare("dataFrom: [{find: {}}]");
  Publish("db");
  Publish("api");
  Request("rollback");
  Request("rollback");
  Restart();
  Publish("api");
  EXPECT_EQ(State(), "api=api3 db=db1 RolledBack");
  Publish("db");
  EXPECT_EQ(State(), "api=api3 db=db3 Synced");
}

TEST_F(Rollback, TakesBackAnObjectThatFindAdded) {
  Declare("dataFrom: [{find: {}}]");
  Publish("new");
  Request("rollback");
  Restart();
  loop.Advance(5min);
  EXPECT_EQ(State(), "db=db1 RolledBack");
}

TEST_F(Rollback, WorksWhenTheLatestIsDisabledButNeverRestoresADisabledVersion) {
  Declare(plain);
  Publish("db");
  Publish("db");
  stored["db"][0].enabled = stored["db"][2].enabled = false;
  loop.Advance(70s);
  Request("rollback");
  EXPECT_EQ(State(), "DB=db2 RolledBack");
  Request("rollback");
  EXPECT_EQ(State(), "DB=db2 RolledBack");
  EXPECT_TRUE(Has(Reported().rotation().rollback_error, "version db1 of secret db"));
}

TEST_F(Rollback, OfAnActiveEntryEndsWhenTheRejectedVersionIsDisabled) {
  Declare(both);
  Publish("db");
  Request("rollback");
  EXPECT_EQ(State(), "A=db1 RolledBack");
  stored["db"][1].enabled = false;
  loop.Advance(70s);
  EXPECT_EQ(State(), "A=db1 Synced");
}

TEST_F(Rollback, WaitsOutAnOutageAndARestart) {
  Declare(plain);
  Publish("db");
  down = true;
  Request("rollback");
  Restart();
  down = false;
  loop.Advance(2min);
  EXPECT_EQ(State(), "DB=db1 RolledBack");
}

TEST_F(Rollback, DoesNotReachPastAnEdit) {
  Declare(plain);
  Publish("db");
  Declare("data: [{key: OTHER, objectName: db}]");
  Request("rollback");
  EXPECT_EQ(State(), "OTHER=db2 Synced");
  EXPECT_TRUE(Has(Reported().rotation().rollback_error, "undo that edit"));
}

}  // namespace
}  // namespace kvsync::sync
