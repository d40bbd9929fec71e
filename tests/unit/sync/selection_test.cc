// `active`, `previous` and minAge.

#include "tests/unit/sync/versioned.h"

namespace kvsync::sync {
namespace {

class Selection : public Versioned {
 protected:
  size_t Lists() const { return azure.Count("/versions"); }
};

TEST_F(Selection, ActiveAndPreviousFollowNewAndDisabledVersions) {
  Declare(both);
  EXPECT_EQ(State(), "A=db1 Synced");
  Publish("db");
  Publish("db");
  EXPECT_EQ(State(), "A=db3 B=db2 Synced");
  stored["db"][2].enabled = false;
  loop.Advance(70s);
  EXPECT_EQ(State(), "A=db2 B=db1 Synced");
  stored["db"][0].enabled = false;
  loop.Advance(70s);
  EXPECT_EQ(State(), "A=db2 Synced");
  stored["db"][1].enabled = false;
  loop.Advance(70s);
  EXPECT_EQ(State(), "A=db2 ObjectDisabled");
  EXPECT_EQ(Reported().cause, "NoActiveVersion");
}

TEST_F(Selection, ARequiredPreviousVersionMustExist) {
  Declare("data: [{key: B, objectName: db, objectVersion: previous}]");
  EXPECT_EQ(Reported().cause, "NoPreviousVersion");
}

TEST_F(Selection, DatesTakeEffectToTheSecondWithNoPoll) {
  Version& next = Add("db");
  next.not_before = loop.WallNow() + 600;
  next.expires = loop.WallNow() + 1200;
  Declare("refreshInterval: 24h, " + both);
  EXPECT_EQ(Reported().next_version_at, next.not_before);
  loop.Advance(590s);
  EXPECT_EQ(State(), "A=db1 Synced");
  loop.Advance(7s);
  EXPECT_EQ(State(), "A=db2 B=db1 Synced");
  EXPECT_EQ(Reported().next_version_at, 0);
  EXPECT_EQ(Reported().expires_at, next.expires);
  loop.Advance(600s);
  EXPECT_EQ(State(), "A=db1 Synced");
}

TEST_F(Selection, IdleCostsAReadOfEachDeliveredVersionAndAnHourlyList) {
  Add("db").created -= 3600;
  Declare(both);
  const size_t reads = azure.Count("/secrets/db");
  const size_t writes = cluster.Writes();
  ASSERT_EQ(Lists(), 1);
  loop.Advance(90min);
  EXPECT_EQ(Lists(), 2);
  EXPECT_NEAR(static_cast<double>(azure.Count("/secrets/db") - reads), 2 * 90, 10);
  EXPECT_EQ(cluster.Writes(), writes);
}

TEST_F(Selection, ActiveListsNothingWhileTheLatestWillDo) {
  Declare("data: [{key: A, objectName: db, objectVersion: active}]");
  Publish("db");
  loop.Advance(3h);
  EXPECT_EQ(State(), "A=db2 Synced");
  EXPECT_EQ(Lists(), 0);
}

TEST_F(Selection, AFirstDeliveryDoesNotWaitButEachLaterVersionDoesThroughRestartsAndRefreshes) {
  Add("db");
  Declare("rotation: {minAge: 30m}, " + plain);
  EXPECT_EQ(State(), "DB=db2 Synced");
  Add("db");
  loop.Advance(20min);
  Add("db");
  Restart();
  Request("refresh");
  loop.Advance(9min);
  EXPECT_EQ(State(), "DB=db2 Synced");
  loop.Advance(1min);
  EXPECT_EQ(State(), "DB=db3 Synced");
  loop.Advance(20min);
  EXPECT_EQ(State(), "DB=db4 Synced");
}

TEST_F(Selection, APairComesOfAgeTogether) {
  Add("user");
  Declare("rotation: {minAge: 10m}, dataFrom: [{find: {}}]");
  Add("user");
  loop.Advance(2s);
  Add("db");
  std::set<std::string> seen;
  for (int step = 0; step < 2 * 660; ++step, loop.Advance(500ms)) seen.insert(cluster.DataOf(env));
  EXPECT_EQ(seen, (std::set<std::string>{"db=db1 user=user1", "db=db2 user=user2"}));
}

TEST_F(Selection, AVersionThatIsDisabledJustBeforeItsAgeNeverArrives) {
  Declare(
      "refreshInterval: 1h, rotation: {minAge: 10m}, data: [{key: A, objectName: db, objectVersion: "
      "active}]");
  Version& bad = Add("db");
  Request("refresh");
  loop.Advance(9min);
  bad.enabled = false;
  loop.Advance(5min);
  EXPECT_EQ(State(), "A=db1 Synced");
  EXPECT_EQ(Reported().history.Unpack().size(), 1);
}

TEST_F(Selection, TheLatestNeverGoesBackWhileItsSuccessorWaits) {
  Add("db").created -= 3600;
  Declare("rotation: {minAge: 30m}, " + plain);
  Publish("db");
  stored["db"][1].enabled = false;
  loop.Advance(70s);
  EXPECT_EQ(State(), "DB=db2 ObjectDisabled");
  EXPECT_EQ(Reported().cause, "VersionTooNew");
  loop.Advance(30min);
  EXPECT_EQ(State(), "DB=db3 Synced");
}

}  // namespace
}  // namespace kvsync::sync
