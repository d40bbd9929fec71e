#include "http/connection_pool.h"

#include <gtest/gtest.h>

#include "tests/support/manual_loop.h"

namespace kvsync::http {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

// Servers that answer after a set time, through a pool whose connections are only counted.
class ConnectionPoolTest : public testing::Test {
 protected:
  static constexpr ConnectionLimits kLimits{.connections = 64, .handshakes = 8};
  static constexpr Duration kNever = std::chrono::hours(1);

  struct Counted final : Connection {
    explicit Counted(size_t& count) : open(count) { ++open; }
    ~Counted() override { --open; }
    void Send(const Request&, const Url&, std::shared_ptr<Exchange>) override {}
    size_t& open;
  };

  struct Asking {
    std::optional<ConnectionPool::Reservation> reservation;
    std::unique_ptr<Connection> connection;
    Handle reply;
  };

  void Ask(const std::string& host, int count, Duration latency, Duration max_idle = Duration::max()) {
    for (int i = 0; i < count; ++i) {
      Asking& asking = askings.emplace_back();
      const auto on_turn = [this, &asking, host, latency](auto&, std::unique_ptr<Connection> pooled) {
        if (!pooled) ++dials;
        asking.connection = pooled ? std::move(pooled) : std::make_unique<Counted>(open);
        peak = std::max(peak, open);
        asking.reply = loop.After(latency, [this, &asking, host] {
          if (misdirected) asking.reservation->OnMisdirected();
          asking.reservation->OnReply(std::move(asking.connection));
          asking.reservation.reset();
          ++answered[host];
        });
      };
      asking.reservation.emplace(pool, Route{*Url::Parse("https://" + host)}, max_idle, on_turn);
    }
  }

  void AskMany(int hosts, int count, Duration latency) {
    for (int i = 0; i < hosts; ++i) Ask(fmt::format("v{}.test", i), count, latency);
  }

  int Answered() const {
    int total = 0;
    for (const auto& [host, count] : answered) total += count;
    return total;
  }

  test::ManualLoop loop;
  size_t open = 0;
  size_t peak = 0;
  size_t dials = 0;
  bool misdirected = false;
  Duration network_backlog{};
  std::map<std::string, int> answered;
  ConnectionPool pool{loop, kLimits,
                      [this](Task done) { return loop.After(network_backlog, std::move(done)); }};
  std::list<Asking> askings;
};

TEST_F(ConnectionPoolTest, ConnectionsToTheWrongAddressGoSoonButNotAtEachRefusal) {
  Ask("a.test", 4, milliseconds(20));
  Ask("b.test", 1, milliseconds(20));
  loop.Advance(seconds(1));
  misdirected = true;
  for (int i = 0; i < 100; ++i) {
    Ask("a.test", 1, milliseconds(20));
    loop.Advance(milliseconds(100));
  }
  EXPECT_EQ(dials, 5 + 4) << "one for each two seconds";
  loop.Advance(seconds(2));
  EXPECT_EQ(open, 1) << "only the other host's";
}

TEST_F(ConnectionPoolTest, ManyServersShareTheLimitAndFewHandshakesAreWasted) {
  AskMany(300, 16, milliseconds(20));
  loop.Advance();
  EXPECT_EQ(dials, kLimits.handshakes);
  loop.Advance(seconds(5));
  EXPECT_EQ(Answered(), 300 * 16);
  EXPECT_EQ(peak, kLimits.connections);
  EXPECT_LT(dials, 400U);
  loop.Advance(seconds(30));
  EXPECT_EQ(open, 0U);
}

TEST_F(ConnectionPoolTest, ABacklogOnTheNetworkThreadLetsNoMoreHandshakesIn) {
  network_backlog = seconds(5);
  AskMany(300, 1, kNever);
  loop.Advance(seconds(4));
  EXPECT_EQ(dials, kLimits.handshakes);
}

TEST_F(ConnectionPoolTest, HungServersGetOneConnectionEachAndDelayNoOther) {
  AskMany(200, 16, kNever);
  loop.Advance(seconds(3));
  EXPECT_EQ(open, 200U);
  Ask("healthy.test", 160, milliseconds(10));
  loop.Advance(milliseconds(10));
  EXPECT_EQ(answered["healthy.test"], 1);
  loop.Advance(milliseconds(200));
  EXPECT_EQ(answered["healthy.test"], 160);
}

TEST_F(ConnectionPoolTest, ServersThatHangOnEveryPooledConnectionDelayAnotherOnlyBriefly) {
  AskMany(4, 16, milliseconds(200));
  loop.Advance(seconds(1));
  AskMany(4, 32, kNever);
  Ask("healthy.test", 1, milliseconds(10));
  loop.Advance(milliseconds(300));
  EXPECT_EQ(answered["healthy.test"], 1);
}

TEST_F(ConnectionPoolTest, AHungRequestBesideHungServersLeavesItsOwnServerUsable) {
  AskMany(10, 16, kNever);
  Ask("login.test", 1, kNever);
  loop.Advance(seconds(2));
  Ask("login.test", 1, milliseconds(10));
  loop.Advance(milliseconds(100));
  EXPECT_EQ(answered["login.test"], 1);
}

TEST_F(ConnectionPoolTest, SlowServersAllFinishWithoutPilingUpConnections) {
  AskMany(100, 16, seconds(2));
  loop.Advance(seconds(40));
  EXPECT_EQ(Answered(), 100 * 16);
  EXPECT_LE(peak, 100 + kLimits.connections);
}

TEST_F(ConnectionPoolTest, ServersThatAreAllALittleLateDoNotEachGetAConnection) {
  AskMany(500, 16, milliseconds(400));
  loop.Advance(seconds(60));
  EXPECT_EQ(Answered(), 500 * 16);
  EXPECT_LE(peak, 3 * kLimits.connections);
}

TEST_F(ConnectionPoolTest, BusyServersMakeRoomForANewcomer) {
  AskMany(8, 500, milliseconds(100));
  loop.Advance(seconds(2));
  ASSERT_EQ(open, kLimits.connections);
  Ask("new.test", 1, milliseconds(10));
  loop.Advance(milliseconds(110));
  EXPECT_EQ(answered["new.test"], 1);
}

TEST_F(ConnectionPoolTest, AConnectionIdleForLongerThanARequestAllowsIsPassedOver) {
  Ask("a.test", 1, {});
  loop.Advance(seconds(5));
  Ask("a.test", 1, {}, seconds(6));
  loop.Advance(seconds(5));
  EXPECT_EQ(dials, 1U);
  Ask("a.test", 1, {}, seconds(4));
  loop.Advance();
  EXPECT_EQ(dials, 2U);
}

}  // namespace
}  // namespace kvsync::http
