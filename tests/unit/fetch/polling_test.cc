#include "tests/unit/fetch/fixture.h"

namespace kvsync::fetch {
namespace {

using namespace std::chrono_literals;
using Mode = ReadOptions::Mode;
using History = std::vector<std::string>;

TEST_F(Fetch, ManyConsumersCostOneReadAnInterval) {
  for (int i = 0; i < 50; ++i) {
    Want(i % 2 == 0 ? "db" : "DB");
    loop.Advance(10ms);
  }
  EXPECT_EQ(Count("/secrets/"), 1U);
  secrets["db"] = {"v2", 200};
  loop.Advance(1min);
  EXPECT_EQ(Count("/secrets/"), 2U);
  for (const Consumer& consumer : consumers) EXPECT_EQ(consumer.history, (History{"db@v1", "db@v2"}));
}

TEST_F(Fetch, AnotherCredentialDoesNotShareTheCache) {
  Want("db");
  loop.Advance(1s);
  Inject("/secrets/", VaultError(403, "Forbidden"));
  const Consumer& other = Want("db", {.source = Source("a", "guess")});
  loop.Advance(1s);
  EXPECT_EQ(other.history, History{"AccessDenied"});
}

TEST_F(Fetch, TheShortestIntervalSetsThePace) {
  const Consumer& slow = Want("db", {.interval = 1h});
  loop.Advance(1s);
  Want("db", {.interval = 5s});
  secrets["db"] = {"v2", 200};
  loop.Advance(5s);
  EXPECT_EQ(slow.sees, "db@v2");
}

TEST_F(Fetch, ANewConsumerGetsNoValueOlderThanItsInterval) {
  Want("db", {.interval = 1h});
  loop.Advance(10min);
  secrets["db"] = {"v2", 200};
  const Consumer& late = Want("db");
  loop.Advance(1s);
  EXPECT_EQ(late.history, History{"db@v2"});
}

TEST_F(Fetch, AForcedReadIsNotAnsweredByOneAlreadyInFlight) {
  Want("db");
  loop.Advance(30ms);
  ASSERT_EQ(Count("/secrets/"), 1U);
  secrets["db"] = {"v2", 200};
  const Consumer& forced = Want("db", {.demand = {Mode::kFresh}});
  loop.Advance(1s);
  EXPECT_EQ(forced.history, History{"db@v2"});
}

TEST_F(Fetch, PinnedVersionsAreReadOnceAndNobodyPollsForThoseWhoLeft) {
  Want({{.object_name = "db", .object_version = "v0"}}, {});
  Want("api");
  loop.Advance(1s);
  consumers.pop_back();
  loop.Advance(2h);
  EXPECT_EQ(consumers.front().sees, "db@v0");
  EXPECT_EQ(Count("/secrets/"), 2U);
}

TEST_F(Fetch, AZeroIntervalIgnoresOthersPollsAndReplaysAfterARestart) {
  const Consumer& frozen = Want("db", {.interval = 0s});
  Want("db");
  loop.Advance(1s);
  secrets["db"] = {"v2", 200};
  loop.Advance(2min);
  ReadOptions replay = Delivered(Mode::kReplay, "v1", 100);
  replay.same_spec = true;
  const Consumer& restarted = Want({{.object_name = "db"}, {.optional = true, .object_name = "api"}},
                                   {.interval = 0s, .demand = replay});
  loop.Advance(1s);
  EXPECT_EQ(frozen.history, History{"db@v1"});
  EXPECT_EQ(restarted.history, History{"db@v1"});
}

TEST_F(Fetch, AnOlderVersionIsBelievedOnlyWhenRepeated) {
  secrets["db"] = {"v2", 200};
  const Consumer& consumer = Want("db");
  loop.Advance(1s);
  secrets["db"] = {"v1", 100};
  while (Count("/secrets/") < 2) loop.Advance(10ms);
  secrets["db"] = {"v2", 200};
  loop.Advance(10s);
  EXPECT_EQ(consumer.history, History{"db@v2"});
  secrets["db"] = {"v1", 100};
  loop.Advance(62s);
  EXPECT_EQ(consumer.sees, "db@v1");
}

TEST_F(Fetch, VersionsOfOneSecondDoNotFlipBack) {
  const Consumer& consumer = Want("db");
  loop.Advance(1s);
  for (const char* version : {"v2", "v1", "v2"}) {
    secrets["db"].version = version;
    AwaitRequest("/secrets/", 10ms);
  }
  loop.Advance(5s);
  EXPECT_EQ(consumer.history, (History{"db@v1", "db@v2"}));
}

TEST_F(Fetch, WhatAnEarlierProcessDeliveredCountsEvenAgainstTheCache) {
  Want("db");
  loop.Advance(1s);
  secrets["db"] = {"v2", 200};
  const Consumer& restarted = Want("db", {.demand = Delivered(Mode::kCached, "v2", 200)});
  loop.Advance(5s);
  EXPECT_EQ(restarted.history, History{"db@v2"});
  EXPECT_EQ(consumers.front().sees, "db@v2");
}

TEST_F(Fetch, ObjectsRotatedTogetherArriveTogether) {
  Want("db", {.interval = 5s});
  const Consumer& pair = Want({{.object_name = "db"}, {.object_name = "api"}}, {.interval = 1h});
  loop.Advance(1s);
  secrets["db"] = secrets["api"] = {"v2", 200};
  loop.Advance(5s);
  secrets["db"] = secrets["api"] = {"v3", 300};
  Inject("/secrets/api", test::Respond(503, ""));
  loop.Advance(20s);
  fault = nullptr;
  loop.Advance(1min);
  EXPECT_EQ(pair.history, (History{"db@v1 api@v1", "db@v2 api@v2", "VaultUnreachable", "db@v3 api@v3"}));
}

TEST_F(Fetch, ACachedValueIsNotGivenBesideAnObjectCreatedSince) {
  Want("db");
  loop.Advance(10s);
  secrets["db"] = secrets["api"] = {"v2", loop.WallNow()};
  const Consumer& pair = Want({{.object_name = "db"}, {.object_name = "api"}}, {});
  loop.Advance(1s);
  EXPECT_EQ(pair.history, History{"db@v2 api@v2"});
}

TEST_F(Fetch, ObjectsThatChangeAtEveryReadStillArrive) {
  fault = [this, count = 0](const http::Request&) mutable {
    secrets["db"] = secrets["api"] = {std::to_string(++count), loop.WallNow()};
    return std::nullopt;
  };
  const Consumer& pair = Want({{.object_name = "db"}, {.object_name = "api"}}, {});
  loop.Advance(10min);
  EXPECT_GE(pair.history.size(), 10U);
  EXPECT_LE(Count("/secrets/"), pair.history.size() * 2 * (Consistency::kMaxVersionsOfOne + 1));
}

TEST_F(Fetch, NewConsumersGoAheadOfPolls) {
  for (int i = 0; i < 400; ++i) {
    secrets[std::to_string(i)] = {};
    Want(std::to_string(i));
  }
  loop.Advance(50s);
  transport.latency = 1s;
  loop.Advance(11s);
  const Consumer& fresh = Want("db");
  loop.Advance(2s);
  EXPECT_EQ(fresh.sees, "db@v1");
  EXPECT_LT(Count("/secrets/"), 600U);
}

std::vector<api::Entry> Find(api::Selector selector) {
  return {
      {.kind = api::Entry::Kind::kFind, .selector = std::make_shared<api::Selector>(std::move(selector))}};
}

TEST_F(Fetch, FindTakesWhatMatchesAndIsAllowed) {
  const StringMap prod{{"env", "prod"}};
  secrets = {
      {"shop-a", {.tags = prod}}, {"shop-b", {}}, {"shop-hidden", {.tags = prod}}, {"x-a", {.tags = prod}}};
  const Consumer& consumer = Want(Find({"^SHOP-", prod}), {.globs = {{"*-?"}}});
  loop.Advance(1s);
  secrets["shop-b"].tags = prod;
  loop.Advance(1min);
  EXPECT_EQ(consumer.history, (History{"shop-a@v1", "shop-a@v1 shop-b@v1"}));
  EXPECT_EQ(Count("hidden"), 0U);
}

TEST_F(Fetch, OnlyADirectReadRemovesAFoundObject) {
  listed.emplace();
  const Consumer& consumer = Want(Find({}), {.demand = Delivered(Mode::kCached, "v1", 100)});
  loop.Advance(5min);
  EXPECT_EQ(consumer.history, History{"db@v1"});
  secrets.erase("db");
  loop.Advance(62s);
  EXPECT_EQ(consumer.sees, "nothing");
}

TEST_F(Fetch, OneLaggingNotFoundRemovesNothing) {
  const Consumer& consumer = Want(Find({}), {});
  loop.Advance(1s);
  secrets.erase("db");
  listed = {{{"db", {}}, {"api", {}}}};
  while (Count("/secrets/db") < 2) loop.Advance(10ms);
  secrets["db"] = {};
  loop.Advance(2min);
  EXPECT_EQ(consumer.history, History{"api@v1 db@v1"});
}

TEST_F(Fetch, LosingTheRightToAFoundObjectIsAFailureUntilTheSpecChanges) {
  Wish wish{.demand = Delivered(Mode::kCached, "v1", 100), .globs = {{"api"}}};
  const Consumer& edited = Want(Find({}), wish);
  wish.demand.same_spec = true;
  const Consumer& unchanged = Want(Find({}), wish);
  loop.Advance(1s);
  EXPECT_EQ(edited.history, History{"api@v1"});
  EXPECT_EQ(unchanged.history, History{"NotAllowed"});
}

TEST_F(Fetch, FindRefusesMoreThanItsLimit) {
  for (size_t i = 0; i < Subscription::kMaxFound; ++i) secrets[std::to_string(i)] = {};
  const Consumer& consumer = Want(Find({}), {});
  loop.Advance(1s);
  EXPECT_EQ(consumer.sees, "InvalidValue");
  EXPECT_EQ(Count("/secrets/"), 0U);
}

}  // namespace
}  // namespace kvsync::fetch
