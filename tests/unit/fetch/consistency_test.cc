#include <random>

#include "tests/unit/fetch/fixture.h"
#include "tests/unit/fetch/model_vault.h"

namespace kvsync::fetch {
namespace {

using namespace std::chrono_literals;
using History = std::vector<std::string>;

// "db" and "api" belong together.
class Pair : public Fetch {
 protected:
  Consumer& WantBoth(const Wish& wish) { return Want({{.object_name = "db"}, {.object_name = "api"}}, wish); }
  void Write(const std::string& name, const std::string& version) {
    secrets[name] = {version, loop.WallNow()};
  }
  void Rotate(const std::string& version) { secrets["db"] = secrets["api"] = {version, loop.WallNow()}; }

  // Fails the next read of "api", and rotates both during the pause.
  void Interrupt(const http::Response& failure, const std::string& version) {
    Inject("/secrets/api", failure);
    AwaitRequest("/secrets/api", 1ms);
    loop.Advance(100ms);
    fault = nullptr;
    Rotate(version);
    loop.Advance(8s);
  }
};

TEST_F(Pair, AFirstReadThatWasThrottledHasItsSiblingReadAgain) {
  const Consumer& consumer = WantBoth({});
  Interrupt(VaultError(429, "Throttled"), "v2");
  EXPECT_EQ(consumer.history, History{"db@v2 api@v2"});
}

TEST_F(Pair, AFirstReadThatFailedHasItsSiblingReadAgain) {
  const Consumer& consumer = WantBoth({.interval = 0s});
  Interrupt(test::Respond(503, ""), "v2");
  EXPECT_EQ(consumer.history, (History{"VaultUnreachable", "db@v2 api@v2"}));
}

TEST_F(Pair, AVersionFoundWhileSiblingsAreReadAgainHasThemReadOnceMore) {
  const Consumer& consumer = WantBoth({.interval = 1h});
  loop.Advance(1s);
  Rotate("v2");
  cache.Notice(*Source(), true, "db", "v2");
  Interrupt(VaultError(429, "Throttled"), "v3");
  EXPECT_EQ(consumer.history, (History{"db@v1 api@v1", "db@v3 api@v3"}));
}

TEST_F(Pair, TheVaultsOwnClockSaysHowNewAVersionIs) {
  secrets["api"] = {"v2", 1'000'000'000};
  fault = [this](const http::Request& request) -> std::optional<test::FakeTransport::Answer> {
    if (request.method == "POST") return std::nullopt;
    http::Response response = AnswerVault(request.url);
    response.headers["date"] = "Sun, 09 Sep 2001 01:46:40 GMT";
    secrets["db"] = secrets["api"];
    return response;
  };
  const Consumer& consumer = WantBoth({});
  loop.Advance(1s);
  EXPECT_EQ(consumer.history, History{"db@v2 api@v2"});
}

TEST_F(Pair, AnOrdinaryStartReadsEachObjectOnce) {
  for (const Duration latency : {Duration(20ms), Duration(3s)}) {
    transport.latency = latency;
    transport.requests.clear();
    WantBoth({.demand = Delivered(ReadOptions::Mode::kCached, "v1", 100)});
    loop.Advance(20s);
    EXPECT_EQ(Count("/secrets/"), 2U);
    consumers.clear();
  }
}

TEST_F(Pair, ObjectsThatWereOnlyJustWrittenAreReadOnceToo) {
  Rotate("v2");
  const Consumer& consumer = WantBoth({});
  loop.Advance(50ms);
  EXPECT_EQ(consumer.sees, "db@v2 api@v2");
  loop.Advance(20s);
  EXPECT_EQ(Count("/secrets/"), 2U);
}

TEST_F(Pair, ASlowFirstReadOfObjectsThatWereOnlyJustWrittenIsRepeatedOnce) {
  secrets["other"] = {};
  Want("other");  // With a token at hand, the pair's reads start at once.
  loop.Advance(1s);
  transport.requests.clear();
  transport.latency = 3s;
  Rotate("v2");
  const Consumer& consumer = WantBoth({});
  loop.Advance(20s);
  EXPECT_EQ(consumer.history, History{"db@v2 api@v2"});
  EXPECT_EQ(Count("/secrets/"), 4U);
}

TEST_F(Pair, APollBetweenTheTwoWritesWaitsForTheSecond) {
  Want("db", {.interval = 5s});
  const Consumer& consumer = WantBoth({.interval = 1h});
  loop.Advance(4700ms);
  Write("db", "v2");
  loop.Advance(1900ms);
  ASSERT_EQ(consumers.front().sees, "db@v2");
  Write("api", "v2");
  loop.Advance(4s);
  EXPECT_EQ(consumer.history, (History{"db@v1 api@v1", "db@v2 api@v2"}));
}

TEST_F(Pair, AnEventEndsThatWait) {
  Want("db", {.interval = 5s});
  const Consumer& consumer = WantBoth({.interval = 1h});
  loop.Advance(4700ms);
  Write("db", "v2");
  loop.Advance(500ms);
  ASSERT_EQ(consumer.sees, "");
  cache.Notice(*Source(), true, "db", "v2");
  loop.Advance(25ms);
  EXPECT_EQ(consumer.sees, "db@v2 api@v1");
}

TEST_F(Pair, AForcedRefreshDoesNotWait) {
  WantBoth({});
  loop.Advance(10s);
  Write("db", "v2");
  Consumer& forced = WantBoth({.demand = {ReadOptions::Mode::kFresh}});
  loop.Advance(45ms);
  forced.Look();
  EXPECT_EQ(forced.sees, "db@v2 api@v1");
}

TEST_F(Pair, ConstantChangeAmongManyObjectsDelaysThemForAboutHalfAMinute) {
  std::vector<api::Entry> entries;
  for (int i = 0; i < 200; ++i) {
    secrets[std::to_string(i)] = {};
    entries.push_back({.object_name = std::to_string(i)});
  }
  const Consumer& consumer = Want(entries, {.interval = 1h});
  loop.Advance(1s);
  transport.latency = 200ms;
  for (int i = 0; i < 45; ++i) {
    Write(std::to_string(i), "v2");
    cache.Notice(*Source(), true, std::to_string(i), "v2");
    loop.Advance(1s);
  }
  EXPECT_GE(consumer.history.size(), 2U);
}

// Pairs rotate while the vault throttles, fails, hangs and dawdles, and while the process restarts. Half of
// the consumers also hold an object that changes every second.
class PairModel : public Fetch, public testing::WithParamInterface<unsigned> {
 protected:
  static constexpr size_t kPairs = 8;

  PairModel() {
    fault = [this](const http::Request& request) -> std::optional<test::FakeTransport::Answer> {
      transport.latency = 5ms + Below(100) * 1ms;
      if (request.method == "POST" || !troubled) return vault.Answer(request);
      const size_t luck = Below(100);
      if (luck < 3) return VaultError(429, "Throttled");
      if (luck < 8) return test::Respond(503, "");
      if (luck == 8) return test::FakeTransport::Answer();
      if (luck < 15) transport.latency = Below(8000) * 1ms;
      return vault.Answer(request);
    };
  }

  size_t Below(size_t limit) { return random() % limit; }
  static std::string User(size_t pair) { return fmt::format("user{}", pair); }
  static std::string Password(size_t pair) { return fmt::format("password{}", pair); }

  void Write(const std::string& name) {
    vault.Write(name);
    generation[vault.Truth(name)] = ++writes[name];
  }

  void KeepRotating(size_t pair) {
    const bool user_first = Below(2) == 0;
    Write(user_first ? User(pair) : Password(pair));
    const Task rest = [this, pair, user_first] {
      Write(user_first ? Password(pair) : User(pair));
      later.push_back(loop.After(pause + Below(20'000) * 1ms, [this, pair] {
        if (troubled) KeepRotating(pair);
      }));
    };
    if (!apart) return rest();
    later.push_back(loop.After(Below(1900) * 1ms, rest));
  }

  Consumer& Start(std::list<Consumer>& list, Cache& in, size_t pair, Duration interval,
                  const ReadOptions& demand) {
    api::SecretSpec spec{.refresh_interval = interval,
                         .entries = {{.object_name = User(pair)}, {.object_name = Password(pair)}}};
    if (pair % 2 == 1) spec.entries.push_back({.object_name = "busy"});
    const std::vector<api::Plan::Access> access(spec.entries.size(), {Source()});
    return list.emplace_back(in, api::Plan{std::make_shared<api::SecretSpec>(spec), access}, demand);
  }

  // A new process knows only what the last one delivered.
  void Restart() {
    size_t pair = 0;
    for (Consumer& consumer : running) {
      Judge(consumer);
      if (consumer.given)
        delivered[pair] =
            std::make_shared<api::Versions>(api::VersionsOf(consumer.subscription.plan(), *consumer.given));
      ++pair;
    }
    running.clear();
    process.emplace(loop, sessions, client, metrics, Options());
    for (pair = 0; pair < kPairs; ++pair)
      Start(running, *process, pair, pair < kPairs / 2 ? 5s : 15s, {.delivered = delivered[pair]});
  }

  void Judge(const Consumer& consumer) {
    for (const std::string& seen : consumer.history) {
      if (!seen.starts_with("user")) continue;
      const std::vector<std::string_view> values = Split(seen, ' ');
      EXPECT_EQ(generation.at(std::string(values[0])), generation.at(std::string(values[1]))) << seen;
      ++judged[std::string(Split(seen, '@')[0])];
    }
  }

  // Whether the two writes of a rotation have time between them.
  const bool apart = GetParam() % 2 == 0;
  const Duration pause = apart ? 40s : 3s;
  bool troubled = false;
  std::mt19937 random{GetParam()};
  ModelVault vault{loop, GetParam()};
  std::map<std::string, int> writes;      // by name
  std::map<std::string, int> generation;  // by value
  std::map<std::string, int> judged;      // by the user's name
  std::array<std::shared_ptr<const api::Versions>, kPairs> delivered;
  std::optional<Cache> process;
  std::list<Consumer> running;
  std::vector<Handle> later;
};

TEST_P(PairModel, NoConsumerSeesAMixedPairOrStarves) {
  vault.Write("busy");
  for (size_t pair = 0; pair < kPairs; ++pair) KeepRotating(pair);
  loop.Advance(2s);
  Restart();
  loop.Advance(1s);

  troubled = true;
  std::list<Cache> commands;
  std::list<Consumer> once;
  for (int second = 0; second < 1200; ++second) {
    loop.Advance(1s);
    vault.Write("busy");
    if (Below(60) == 0) Restart();
    // With nothing to compare with, a first read can promise only what the vault held at one moment.
    if (!apart && Below(4) == 0)
      Start(once, commands.emplace_back(loop, sessions, client, metrics, Options()), Below(kPairs), 0s, {});
  }
  Restart();
  for (size_t pair = 0; pair < kPairs; ++pair) EXPECT_GE(judged[User(pair)], 20) << pair;
  troubled = false;
  loop.Advance(2min);

  size_t pair = 0;
  for (const Consumer& consumer : running) {
    Judge(consumer);
    EXPECT_TRUE(consumer.sees.starts_with(vault.Truth(User(pair)) + " " + vault.Truth(Password(pair))));
    ++pair;
  }
  for (const Consumer& consumer : once) {
    Judge(consumer);
    EXPECT_TRUE(consumer.given);
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, PairModel, testing::Range(1U, 5U));

}  // namespace
}  // namespace kvsync::fetch
