// A resource's side of canaries. The workloads here do what a reconciler would, and start at once unless the
// data is bad.

#include "tests/unit/sync/versioned.h"

namespace kvsync::sync {
namespace {

using test::Has;

class Canary : public Versioned {
 protected:
  struct App {
    canary::Workload shown;
    std::string holds = "DB=db1";
    int rollouts = 0;
    int quiet = 0;
    Handle joined;
  };

  Canary() {
    Declare("refreshInterval: 5s, rotation: {onFailure: Rollback, timeout: 60s}, " + plain);
    for (const char* name : {"a", "b", "c"}) {
      App& app = apps.emplace_back();
      app.shown = {.subject = {{.kind = "Deployment"}, {"shop", name}},
                   .uses = {"env"},
                   .known = true,
                   .startable = true,
                   .complete = true,
                   .serving = true,
                   .wake = [] {}};
      app.joined = canaries.Add(app.shown);
    }
    canaries.MarkWorkloadsKnown();
  }

  void Run(int seconds) {
    for (int second = 0; second < seconds; ++second) {
      loop.Advance(1s);
      const std::string data = cluster.DataOf(env);
      for (App& app : apps) {
        app.shown.outdated = app.holds == data ? std::set<std::string>() : app.shown.uses;
        app.quiet = app.holds == data ? 0 : app.quiet + 1;
        app.shown.due = app.quiet > 5;
        if (app.shown.due && canaries.MayRoll(app.shown)) {
          app.holds = data;
          app.shown.outdated.clear();
          app.shown.rolled_at = loop.WallNow();
          app.shown.complete = !bad.contains(data);
          ++app.rollouts;
        }
        canaries.Notify(app.shown);
      }
    }
  }

  std::string Rollouts() const {
    std::string text;
    for (const App& app : apps) text += std::to_string(app.rollouts);
    return text;
  }

  std::deque<App> apps;
  std::set<std::string> bad;
};

TEST_F(Canary, TheOthersFollowOnceItIsAvailable) {
  Add("db");
  Run(14);
  EXPECT_EQ(Rollouts(), "100");
  Run(10);
  EXPECT_EQ(Rollouts(), "111");
  EXPECT_EQ(Reported().rare, nullptr);
}

TEST_F(Canary, AFailureIsRolledBackOnceWheneverTheControllerRestarts) {
  bad = {"DB=db2"};
  Add("db");
  for (int i = 0; i < 12; ++i) {
    Run(7);
    if (i % 2 == 1) Restart();
  }
  Run(600);
  EXPECT_EQ(State(), "DB=db1 RolledBack");
  EXPECT_EQ(Rollouts(), "200");
  EXPECT_TRUE(Has(Reported().message, "Deployment shop/a was not available within 60s"));

  Request("refresh");
  Run(600);
  EXPECT_EQ(State(), "DB=db2 RolloutFailed");
  EXPECT_EQ(Rollouts(), "300");

  Add("db");
  Run(30);
  EXPECT_EQ(State(), "DB=db3 Synced");
  EXPECT_EQ(Rollouts(), "411");
}

TEST_F(Canary, ARollbackRestoresTheRevisionThatMountsRestartOn) {
  Declare("refreshInterval: 6s, rotation: {onFailure: Rollback, timeout: 60s}, " + plain);
  const std::string revision = Reported().data_revision;
  ASSERT_NE(revision, "");
  bad = {"DB=db2"};
  Add("db");
  Run(100);
  EXPECT_EQ(State(), "DB=db1 RolledBack");
  EXPECT_EQ(Reported().data_revision, revision);
}

TEST_F(Canary, TwoBadVersionsInOneTrialGoBackToTheLastThatPassed) {
  bad = {"DB=db2", "DB=db3"};
  Add("db");
  Run(30);
  Add("db");
  Run(300);
  EXPECT_EQ(State(), "DB=db1 RolledBack");
  EXPECT_EQ(Rollouts(), "300");
}

TEST_F(Canary, OneThatWasUnavailableIsNotChosen) {
  apps[0].shown.complete = apps[0].shown.serving = false;
  Add("db");
  Run(14);
  EXPECT_EQ(Rollouts(), "010");
}

TEST_F(Canary, WithNoneAvailableThoseWithNothingToLoseGoFirstAndTheRestAfterTheTimeout) {
  for (App& app : apps) app.shown.complete = false;
  apps[2].shown.serving = false;
  bad = {"DB=db2"};
  Add("db");
  Run(50);
  EXPECT_EQ(Rollouts(), "001");
  Run(30);
  EXPECT_EQ(Rollouts(), "111");
  EXPECT_EQ(State(), "DB=db2 Synced");
}

TEST_F(Canary, ABriefAvailabilityDoesNotPass) {
  Add("db");
  while (Rollouts() == "000") Run(1);
  Run(2);
  apps[0].shown.complete = false;
  Run(70);
  EXPECT_EQ(State(), "DB=db1 RolledBack");
  EXPECT_EQ(apps[1].rollouts, 0);
}

TEST_F(Canary, ADisabledVersionIsNotRestored) {
  bad = {"DB=db2"};
  Add("db");
  stored["db"][0].enabled = false;
  Run(600);
  EXPECT_EQ(State(), "DB=db2 RolloutFailed");
  EXPECT_EQ(Rollouts(), "100");
  Declare(plain);
  Run(10);
  EXPECT_EQ(Rollouts(), "111");
}

TEST_F(Canary, ASuspensionPutsTheRollbackOff) {
  bad = {"DB=db2"};
  Add("db");
  Run(20);
  const std::string running = spec;
  Declare("suspend: true, " + running);
  Run(300);
  EXPECT_EQ(State(), "DB=db2 Synced");
  Declare(running);
  EXPECT_EQ(State(), "DB=db1 RolledBack");
  EXPECT_EQ(apps[1].rollouts, 0);
}

TEST_F(Canary, AnotherTakesThePlaceOfOneThatIsDeleted) {
  bad = {"DB=db2"};
  Add("db");
  Run(20);
  apps.pop_front();
  Run(5);
  EXPECT_EQ(Rollouts(), "10");
}

}  // namespace
}  // namespace kvsync::sync
