#include "kube/election.h"

#include <gtest/gtest.h>

#include <random>

#include "kube/holder_identity.h"
#include "tests/support/fake_kube.h"
#include "tests/support/manual_loop.h"

namespace kvsync::kube {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

// One Lease, kept as the API server keeps it.
struct LeaseStore {
  Reply Serve(const Request& request) {
    if (request.method == "POST") {
      if (version != 0) return test::StatusReply(409, "AlreadyExists");
    } else if (version == 0) {
      return test::StatusReply(404, "NotFound");
    } else if (request.method == "PATCH" && request.body["metadata"]["resourceVersion"].AsInt() != version) {
      return test::StatusReply(409, "Conflict");
    }
    const StringMap before = spec;
    for (const Value& member : request.body["spec"].children()) spec[member.name()] = member.text();
    if (spec != before) version = ++revision;
    return {200, Value::Object({{"metadata", Value::Object({{"resourceVersion", std::to_string(version)}})},
                                {"spec", Value::FromMap(spec)}})};
  }

  StringMap spec;
  int64_t version = 0;  // 0 if there is no Lease
  int64_t revision = 0;
};

struct Replica {
  enum class Link : uint8_t { kUp, kDown, kLosesReplies, kForbidden };

  Replica(Loop& loop, LeaseStore& store, const std::string& name, Election::Options options = {})
      : kube(loop) {
    kube.handler = [this, &store](const Request& request) -> Result<Reply> {
      if (link == Link::kUp) return store.Serve(request);
      if (link == Link::kForbidden) return test::StatusReply(403, "Forbidden");
      if (link == Link::kLosesReplies) store.Serve(request);
      return Fail(Reason::kTargetRejected, Next::kRetry, "connection reset");
    };
    options.lease = {"own", "kvsync"};
    options.identity = name;
    options.on_begin = [this] { terms += "["; };
    options.on_end = [this] { terms += "]"; };
    election.emplace(loop, kube, std::move(options));
  }

  bool leading() const { return election && election->leading(); }

  test::FakeKube kube;
  Link link = Link::kUp;
  std::string terms;
  std::optional<Election> election;  // reset, it is killed
};

class ElectionTest : public testing::Test {
 protected:
  test::ManualLoop loop;
  LeaseStore store;
  Replica first{loop, store, "first"};
};

TEST_F(ElectionTest, AStartCostsOneReadAndOneWrite) {
  loop.Advance();
  EXPECT_TRUE(first.leading());
  ASSERT_EQ(first.kube.calls.size(), 2U);
  EXPECT_EQ(first.kube.calls[1].path, "/apis/coordination.k8s.io/v1/namespaces/own/leases");
  EXPECT_EQ(store.spec["renewTime"], "2027-01-15T08:00:00.000001Z");
}

TEST_F(ElectionTest, AStandbyWritesNothingUntilTheLeaderHasBeenDeadForTheDuration) {
  loop.Advance(milliseconds(100));
  Replica second(loop, store, "second");
  loop.Advance(seconds(600));
  EXPECT_TRUE(second.election->standing_by());
  EXPECT_EQ(first.terms, "[");

  first.election.reset();
  loop.Advance(seconds(14));
  for (const Request& call : second.kube.calls) ASSERT_EQ(call.method, "GET");
  loop.Advance(seconds(2));
  EXPECT_TRUE(second.leading());
  EXPECT_EQ(store.spec["leaseTransitions"], "1");
}

TEST_F(ElectionTest, ResigningEndsTheTermAndThenHandsOverWithinASecond) {
  loop.Advance();
  Replica second(loop, store, "second");
  loop.Advance(seconds(5));
  bool done = false;
  first.election->Resign([&] { done = true; });
  EXPECT_EQ(first.terms, "[]");
  EXPECT_EQ(store.spec["holderIdentity"], "first");
  loop.Advance(seconds(1));
  EXPECT_TRUE(done);
  EXPECT_TRUE(second.leading());
}

TEST_F(ElectionTest, ResigningGivesUpOnAServerThatHangs) {
  loop.Advance();
  first.kube.latency = seconds(60);
  bool done = false;
  first.election->Resign([&] { done = true; });
  loop.Advance(seconds(2));
  EXPECT_TRUE(done);
}

TEST_F(ElectionTest, ALeaderRidesOutAShortOutageAndStopsInALongOne) {
  loop.Advance();
  first.link = Replica::Link::kDown;
  loop.Advance(seconds(8));
  first.link = Replica::Link::kUp;
  loop.Advance(seconds(8));
  EXPECT_EQ(first.terms, "[");

  first.kube.latency = seconds(60);
  loop.Advance(seconds(10));
  EXPECT_EQ(first.terms, "[]");
  EXPECT_FALSE(first.election->standing_by());
  first.kube.latency = {};
  loop.Advance(seconds(6));
  EXPECT_EQ(first.terms, "[][");
}

TEST_F(ElectionTest, ALeaseThatWentBackOrVanishedBeginsANewTerm) {
  loop.Advance();
  const LeaseStore backup = store;
  loop.Advance(seconds(10));
  store = backup;
  loop.Advance(seconds(2));
  EXPECT_EQ(first.terms, "[][");
  store = {.revision = store.revision};
  loop.Advance(seconds(2));
  EXPECT_EQ(first.terms, "[][][");
}

TEST_F(ElectionTest, ALeaseThatIsClearedDeletedOrRestoredAsReleasedIsNotTakenWhileItsHolderMayLead) {
  loop.Advance();
  Replica second(loop, store, "second");
  const std::array<Task, 3> edits{[&] {
                                    store.spec["holderIdentity"] = "";
                                    store.version = ++store.revision;
                                  },
                                  [&] { store = {.revision = store.revision}; },
                                  [&] {
                                    store = {{{"leaseDurationSeconds", "1"}}, 1, store.revision};
                                  }};
  for (const Task& edit : edits) {
    loop.Advance(seconds(5));
    // The standby has not seen the Lease for long, and the leader does not see the edit at first.
    second.link = Replica::Link::kDown;
    loop.Advance(seconds(20));
    first.link = Replica::Link::kDown;
    second.link = Replica::Link::kUp;
    edit();
    loop.Advance(seconds(6));
    first.link = Replica::Link::kUp;
    loop.Advance(seconds(2));
    EXPECT_TRUE(first.leading());
    EXPECT_EQ(second.terms, "");
  }
}

TEST_F(ElectionTest, ANewcomerLeavesAClearedLeaseToItsHolderForOneRenewal) {
  loop.Advance();
  store.spec["holderIdentity"] = "";
  store.version = ++store.revision;
  Replica early(loop, store, "early");
  loop.Advance(seconds(30));
  EXPECT_TRUE(first.leading());
  EXPECT_EQ(early.terms, "");

  first.election.reset();
  early.election.reset();
  store.spec["holderIdentity"] = "";
  store.version = ++store.revision;
  Replica late(loop, store, "late");
  loop.Advance(seconds(3));
  EXPECT_TRUE(late.leading());
}

TEST_F(ElectionTest, AMissingNamespaceIsCreatedOnceAndOnlyIfAllowed) {
  Replica creator(loop, store, "creator", {.may_create_namespace = true});
  first.kube.handler =
      creator.kube.handler = [](const Request&) { return test::StatusReply(404, "NotFound"); };
  loop.Advance(seconds(10));
  EXPECT_EQ(std::ranges::count(creator.kube.calls, "/api/v1/namespaces", &Request::path), 1);
  EXPECT_EQ(std::ranges::count(first.kube.calls, "/api/v1/namespaces", &Request::path), 0);
}

TEST_F(ElectionTest, AHolderThatIsKnownToHaveEndedIsNotWaitedFor) {
  loop.Advance();
  first.election.reset();
  Replica again(loop, store, "again",
                {.has_ended = [](const std::string& holder) { return holder == "first"; }});
  loop.Advance();
  EXPECT_TRUE(again.leading());
}

TEST_F(ElectionTest, OnlyOneWhoMayLeadsWithoutTheRightToALeaseAndYieldsOnceItSeesAHolder) {
  Replica alone(loop, store, "alone", {.may_lead_alone = true});
  first.link = alone.link = Replica::Link::kForbidden;
  loop.Advance(seconds(60));
  EXPECT_EQ(first.terms, "");
  EXPECT_EQ(alone.terms, "[");

  first.link = Replica::Link::kUp;
  loop.Advance(seconds(1));
  alone.link = Replica::Link::kUp;
  loop.Advance(seconds(15));
  EXPECT_EQ(alone.terms, "[]");
}

TEST_F(ElectionTest, ANewcomerThatAStartingServerRefusedYieldsWithinASecond) {
  loop.Advance();
  Replica newcomer(loop, store, "newcomer", {.may_lead_alone = true});
  newcomer.link = Replica::Link::kForbidden;
  loop.Advance(seconds(2));
  newcomer.link = Replica::Link::kUp;
  loop.Advance(seconds(1));
  EXPECT_EQ(newcomer.terms, "[]");
}

TEST_F(ElectionTest, AStandbyDoesNotLeadAloneWhenARestartedServerRefusesIt) {
  loop.Advance();
  Replica second(loop, store, "second", {.may_lead_alone = true});
  loop.Advance(seconds(5));
  first.link = second.link = Replica::Link::kDown;
  loop.Advance(seconds(20));
  second.link = Replica::Link::kForbidden;
  loop.Advance(seconds(2));
  EXPECT_EQ(second.terms, "");

  second.link = Replica::Link::kUp;
  loop.Advance(seconds(2));
  EXPECT_TRUE(second.leading());
}

TEST_F(ElectionTest, HoweverLinksFailTwoNeverLeadAndOneDoesInTheEnd) {
  // The shortest duration renews several times within a second of the wall clock.
  Replica second(loop, store, "second", {.duration = seconds(3)});
  Replica third(loop, store, "third");
  const std::array replicas{&first, &second, &third};
  const auto leaders = [&] { return std::ranges::count_if(replicas, &Replica::leading); };
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): repeatable
  testing::internal::CaptureStderr();
  int64_t most = 0;
  for (int step = 0; step < 20'000; ++step) {
    if (step % 40 == 0) {
      Replica& victim = *replicas[random() % 3];
      victim.link = random() % 2 == 0 ? Replica::Link::kUp : static_cast<Replica::Link>(random() % 4);
      victim.kube.latency = milliseconds(random() % 4 == 0 ? random() % 7000 : random() % 50);
    }
    loop.Advance(milliseconds(100));
    most = std::max(most, leaders());
  }
  for (Replica* each : replicas) {
    each->link = Replica::Link::kUp;
    each->kube.latency = {};
  }
  loop.Advance(seconds(30));
  testing::internal::GetCapturedStderr();

  EXPECT_EQ(most, 1);
  EXPECT_EQ(leaders(), 1);
  for (const Replica* each : replicas) EXPECT_GT(each->terms.size(), 4U);
}

// Its clocks can jump while no timer runs, as they do for a process that was frozen.
struct JumpingLoop final : Loop {
  TimePoint Now() const override { return timers.Now() + steady_jump; }
  UnixSeconds WallNow() const override { return timers.WallNow() + wall_jump; }
  void Post(Task task) override { timers.Post(std::move(task)); }
  Handle After(Duration delay, Task task) override { return timers.After(delay, std::move(task)); }
  Handle Offload(Task work, Task done) override { return timers.Offload(std::move(work), std::move(done)); }

  test::ManualLoop timers;
  Duration steady_jump{};
  UnixSeconds wall_jump = 0;
};

TEST(FrozenLeader, EitherClockTellsItBeforeAnyTimerRuns) {
  JumpingLoop loop;
  LeaseStore store;
  Replica sleeper(loop, store, "sleeper");
  loop.timers.Advance();
  EXPECT_TRUE(sleeper.leading());
  loop.steady_jump = seconds(10);
  EXPECT_FALSE(sleeper.leading());
  loop.steady_jump = {};
  loop.wall_jump = 11;
  EXPECT_FALSE(sleeper.leading());
}

TEST(ElectionRequests, PassTheWindowAndTheGuard) {
  test::ManualLoop loop;
  test::FakeKube kube(loop);
  kube.handler = [](const Request& request) { return Reply{request.method == "GET" ? 404 : 201}; };
  const Election election(loop, kube,
                          {.lease = {"n", "l"}, .identity = "a", .on_begin = [] {}, .on_end = [] {}});
  loop.Advance();
  EXPECT_EQ(kube.calls.size(), 2U);
  EXPECT_TRUE(std::ranges::all_of(kube.calls, &Request::for_election));
}

TEST(HolderIdentity, OnlyAProcessThatWasHereAndIsGoneHasEnded) {
  const HolderIdentity own("pod");
  std::optional<HolderIdentity> neighbour(std::in_place, "pod");
  const std::string name = neighbour->name();
  EXPECT_FALSE(own.HasEnded(name));
  neighbour.reset();
  EXPECT_TRUE(own.HasEnded(name));
  EXPECT_FALSE(own.HasEnded("pod_0123456789abcdef_0123456789ab"));
}

}  // namespace
}  // namespace kvsync::kube
