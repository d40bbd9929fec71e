#include <random>

#include "tests/unit/fetch/fixture.h"
#include "tests/unit/fetch/model_vault.h"

namespace kvsync::fetch {
namespace {

using namespace std::chrono_literals;

TEST(PollPlan, ListsOnlyWhenThatIsCheaperAndFastEnough) {
  EXPECT_EQ(ChooseListPeriod({{1min, 100}}, 4, 20ms), 1min);
  EXPECT_EQ(ChooseListPeriod({{1min, 1}}, 1, 20ms), std::nullopt);
  EXPECT_EQ(ChooseListPeriod({{1min, 10}}, 400, 20ms), std::nullopt);
  EXPECT_EQ(ChooseListPeriod({{1h, 1000}}, 1, 20ms), std::nullopt);
  EXPECT_EQ(ChooseListPeriod({{5s, 10'000}}, 400, 20ms), std::nullopt);
  // One eager object is polled, rather than have the whole vault listed at its pace.
  EXPECT_EQ(ChooseListPeriod({{5s, 1}, {1min, 1000}}, 40, 20ms), 1min);
}

class Planner : public Fetch {
 protected:
  Planner() {
    fault = [this](const http::Request& request) { return vault.Answer(request); };
  }

  static std::string Name(size_t index) { return fmt::format("s{}", index); }

  // The first `wanted` of `stored` secrets each get a consumer, under one of three identities.
  void Populate(size_t stored, size_t wanted) {
    for (size_t i = 0; i < stored; ++i) vault.Write(Name(i));
    loop.Advance(1h);
    for (size_t i = 0; i < wanted; ++i) Want(Name(i), {.source = Source("a", std::to_string(i % 3))});
  }

  size_t RequestsIn(Duration time) {
    const size_t before = vault.times.size();
    loop.Advance(time);
    return vault.times.size() - before;
  }

  ModelVault vault{loop, 1};
};

TEST_F(Planner, AnIdleVaultCostsItsPagesAndOneSweepAnHour) {
  Populate(500, 500);
  loop.Advance(2min);
  EXPECT_NEAR(RequestsIn(1h), 20 * 63 + 500, 30);
  EXPECT_LT(vault.Busiest(1min, loop.Now() - 1h), 70U);
}

TEST_F(Planner, AFewObjectsInALargeVaultAreReadDirectly) {
  Populate(2000, 5);
  loop.Advance(2min);
  EXPECT_LT(RequestsIn(1h), 5U * 63 + 20);
}

TEST_F(Planner, AnIdentityThatMayListServesThoseThatMayNot) {
  vault.may_list = [](const SecretBytes& token) { return token.Reveal() == "token3"; };
  Populate(100, 100);
  loop.Advance(2min);
  EXPECT_LT(RequestsIn(10min), 100U);
  vault.may_list = [](const SecretBytes&) { return false; };
  vault.Write(Name(0));
  loop.Advance(66s);
  EXPECT_EQ(consumers.front().sees, vault.Truth(Name(0)));
  EXPECT_NEAR(RequestsIn(10min), 1025, 100);
  for (const Consumer& consumer : consumers) EXPECT_LE(consumer.history.size(), 2U);
}

TEST_F(Planner, TheSweepFindsWhatNoListShows) {
  Populate(100, 100);
  loop.Advance(2min);
  vault.Change(Name(0), [](ModelVault::State& state) { state.version = "restored"; });
  loop.Advance(1h);
  EXPECT_EQ(consumers.front().sees, "s0@restored");
}

TEST_F(Planner, ANoticeIsReadAtOnceAndAFloodOnceASecond) {
  Populate(1, 1);
  loop.Advance(10s);
  cache.Notice(*Source("a", "0"), false, "S0", vault.Write("s0"));
  loop.Advance(50ms);
  EXPECT_EQ(consumers.front().sees, vault.Truth("s0"));
  const size_t before = vault.times.size();
  for (int i = 0; i < 1000; ++i) {
    cache.Notice(*Source("a", "0"), false, "s0", std::to_string(i));
    loop.Advance(10ms);
  }
  EXPECT_LE(vault.times.size() - before, 11U);
}

TEST_F(Planner, ANoticeFromAStrangerToTheVaultIsIgnored) {
  Populate(1, 1);
  loop.Advance(10s);
  cache.Notice(*Source("a", "stranger"), false, "s0", "v9");
  EXPECT_EQ(RequestsIn(10s), 0U);
}

TEST_F(Planner, ABurstUsesTheWholeBudgetAndNoMore) {
  Populate(7000, 7000);
  loop.Advance(5s);
  EXPECT_EQ(vault.times.size(), 3000U);
  loop.Advance(17s);
  EXPECT_EQ(consumers.back().sees, vault.Truth(Name(6999)));
  EXPECT_EQ(vault.Busiest(10s), 3000U);
}

TEST_F(Planner, TheBudgetOutlastsItsReaders) {
  Populate(3000, 3000);
  loop.Advance(5s);
  consumers.clear();
  const Consumer& late = Want(Name(0), {});
  EXPECT_EQ(RequestsIn(4s), 0U);
  loop.Advance(2s);
  EXPECT_EQ(late.sees, vault.Truth(Name(0)));
}

TEST_F(Planner, ASlowVaultGetsFewConnectionsButEveryIdentityHasOne) {
  transport.latency = 5s;
  for (size_t i = 0; i < 1000; ++i) {
    vault.Write(Name(i));
    Want(Name(i), {.source = Source("a", std::to_string(i % 50))});
  }
  loop.Advance(5min);
  EXPECT_GE(vault.Busiest(5s), 50U);
  EXPECT_LE(vault.Busiest(5s), 2 * (Options().max_in_flight + 50));
}

TEST_F(Planner, TheBudgetShrinksToWhatOtherClientsLeave) {
  vault.limit = 1000;
  Populate(6000, 6000);
  loop.Advance(2min);
  for (const Consumer& consumer : consumers) ASSERT_TRUE(consumer.sees.starts_with('s')) << consumer.sees;
  EXPECT_GT(vault.throttled, 0U);
  EXPECT_LT(vault.throttled, 600U);
}

TEST_F(Planner, ANamespaceWithABacklogDelaysNoOtherEvenUnderOneIdentity) {
  for (size_t i = 0; i < 1001; ++i) vault.Write(Name(i));
  for (size_t i = 0; i < 1000; ++i) Want(Name(i), {.demand = {.tenant = "greedy"}});
  loop.Advance(100ms);
  const Consumer& modest = Want(Name(1000), {.demand = {.tenant = "modest"}});
  loop.Advance(45ms);
  EXPECT_EQ(modest.sees, vault.Truth(Name(1000)));
  EXPECT_LT(vault.times.size(), 200U);
}

TEST_F(Planner, ANewResourceFindsRoomWhileARestartChecksTheOld) {
  for (size_t i = 0; i < 4001; ++i) vault.Write(Name(i));
  for (size_t i = 0; i < 4000; ++i) Want(Name(i), {.demand = {.routine = true}});
  loop.Advance(5s);
  const Consumer& fresh = Want(Name(4000));
  loop.Advance(25ms);
  EXPECT_EQ(fresh.sees, vault.Truth(Name(4000)));
  EXPECT_LT(vault.times.size(), 3000U);
}

// The bound of docs/explanation/performance.md: the vault's own lag, the interval and a tenth, and a second
// to confirm a deletion.
class Model : public Planner, public testing::WithParamInterface<unsigned> {
 protected:
  static constexpr size_t kSecrets = 150;
  static constexpr Duration kLag = 20s;

  struct Watcher {
    const Consumer& consumer;
    std::vector<std::string> names;
    Duration interval;
  };

  size_t Below(size_t limit) { return random() % limit; }

  void Announce(const std::string& name, const std::string& version) {
    for (size_t copies = Below(3); copies > 0; --copies) {
      later.push_back(
          loop.After(Below(30) * 1s, [=, this] { cache.Notice(*Source(), true, name, version); }));
    }
  }

  void Disturb() {
    const std::string name = Name(Below(kSecrets));
    switch (Below(6)) {
      case 0:
        // The notice has the first read just before the second.
        cache.Notice(*Source(), true, name, vault.Write(name));
        later.push_back(loop.After(500ms, [this, name] { vault.Write(name); }));
        break;
      case 1:
        vault.Change(name, [this](ModelVault::State& state) {
          state.enabled = !state.enabled;
          state.updated = loop.WallNow();
        });
        break;
      case 2:
        vault.Change(name, [](ModelVault::State& state) { state.deleted = !state.deleted; });
        break;
      default:
        Announce(name, vault.Write(name));
    }
  }

  // Nothing while a change is younger than the bound.
  std::optional<std::string> Due(const Watcher& watcher) const {
    std::vector<std::string> values;
    bool disabled = false;
    for (const std::string& name : watcher.names) {
      const ModelVault::State& state = vault.Latest(name);
      if (loop.Now() < state.since + kLag + watcher.interval * 11 / 10 + 1s) return std::nullopt;
      if (!state.deleted) values.push_back(vault.Truth(name));
      disabled |= !state.deleted && !state.enabled;
    }
    return disabled ? "ObjectDisabled" : values.empty() ? "nothing" : Join(values, " ");
  }

  std::mt19937 random{GetParam()};
  std::vector<Handle> later;
};

TEST_P(Model, EveryConsumerReachesTheVaultsStateWithinTheBound) {
  vault = ModelVault(loop, GetParam());
  vault.list_lag = kLag;
  vault.read_lag = GetParam() % 2 == 0 ? kLag : 0s;
  vault.empty_pages = true;
  Populate(kSecrets, 0);
  std::vector<Watcher> watchers;
  for (size_t i = 0; i < 100; ++i) {
    const std::vector<std::string> names{Name(i), Name(Below(kSecrets))};
    const Duration interval = i % 10 == 0 ? 15s : 1min;
    const Consumer& consumer =
        Want({{.optional = true, .object_name = names[0]}, {.optional = true, .object_name = names[1]}},
             {.interval = interval, .source = Source("a", std::to_string(i % 3))});
    watchers.push_back({consumer, names, interval});
  }

  size_t checked = 0;
  for (int second = 0; second < 1800; ++second) {
    loop.Advance(1s);
    if (Below(5) == 0) Disturb();
    if (second == 1500) vault.may_list = [](const SecretBytes&) { return false; };
    for (const Watcher& watcher : watchers) {
      const std::optional<std::string> due = Due(watcher);
      if (!due) continue;
      ASSERT_EQ(watcher.consumer.sees, *due) << "at second " << second;
      ++checked;
    }
  }
  EXPECT_GT(checked, 100'000U);
  EXPECT_GT(Count("/secrets?"), 150U);
}

INSTANTIATE_TEST_SUITE_P(Seeds, Model, testing::Range(1U, 5U));

// Each node has its own cache, and follows what one controller has delivered.
TEST_F(Planner, AThousandNodesStayUnderTheVaultsLimit) {
  constexpr size_t kNodes = 1000;
  constexpr size_t kObjects = 10;
  Populate(kObjects, 0);
  std::vector<api::Entry> entries;
  entries.reserve(kObjects);
  for (size_t i = 0; i < kObjects; ++i) entries.push_back({.object_name = Name(i)});
  Consumer& controller = Want(entries, {});
  const api::Plan& plan = controller.subscription.plan();
  const auto record = [&] {
    loop.Advance(66s);
    return Record{std::make_shared<api::Versions>(
                      api::VersionsOf(plan, controller.subscription.Current().objects.value())),
                  true};
  };

  const Record first = record();
  std::list<Cache> caches;
  std::list<Consumer> nodes;
  for (size_t i = 0; i < kNodes; ++i) {
    nodes.emplace_back(caches.emplace_back(loop, sessions, client, metrics, Options()), plan,
                       ReadOptions{.record = first});
    loop.Advance(60ms);
  }
  const size_t idle = RequestsIn(1h);
  EXPECT_NEAR(idle, kNodes * kObjects, 200);
  std::cout << "idle: " << idle << " requests an hour, at most " << vault.Busiest(10s, loop.Now() - 1h)
            << " in 10 s\n";

  for (const size_t changed : {size_t{1}, kObjects}) {
    for (size_t i = 0; i < changed; ++i) vault.Write(Name(i));
    const Record next = record();
    for (Consumer& node : nodes) {
      node.subscription.Follow(next);
      node.Look();
    }
    const Duration spread = Subscription::kSpread * changed + 1s;
    const size_t requests = RequestsIn(spread);
    EXPECT_NEAR(requests, kNodes * changed, 10);
    for (const Consumer& node : nodes) ASSERT_EQ(node.sees, controller.sees);
    std::cout << changed << " rotated: " << requests << " requests, at most "
              << vault.Busiest(10s, loop.Now() - spread) << " in 10 s\n";
  }
  for (const Consumer& node : nodes) ASSERT_EQ(node.history.size(), 3U);
  EXPECT_LT(vault.Busiest(10s), 3000U);
}

}  // namespace
}  // namespace kvsync::fetch
