// Dropping requests, and the transport, at awkward moments.

#include <filesystem>
#include <random>

#include "support/fixture.h"

namespace kvsync::http {
namespace {

auto CountEntries(const char* folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

TEST_F(TransportTest, RacingCancellationsLeaveNoDescriptorOrThread) {
  constexpr int kCancellations = 2000;
  const Server server = Https([](const Received& request, Peer& peer) {
    request.line == "GET /hang" ? peer.Hang() : peer.Reply("ok", 200, "Connection: close\r\n");
  });
  const Server proxy({}, [&](const Received& request, Peer& peer) {
    request.line.starts_with("CONNECT localhost") ? peer.Tunnel(server.port()) : peer.Hang();
  });
  proxies.https_proxy = proxy.Url();
  const auto quiet = [&] { return server.open() == 0 && proxy.open() == 0; };
  ASSERT_EQ(Get(server.Url()), "ok");
  ASSERT_TRUE(RunUntil(quiet));
  const auto descriptors = CountEntries("/proc/self/fd");
  const auto threads = CountEntries("/proc/self/task");

  struct Lane {
    Handle request;
    Handle timer;
    bool finished = false;
    int turn = 0;
  };
  std::array<Lane, 4> lanes;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): repeatable
  int cancelled = 0;
  const std::function<void(Lane&)> next = [&](Lane& lane) {
    if (lane.request && !lane.finished) ++cancelled;
    lane = {.turn = lane.turn + 1};
    if (cancelled >= kCancellations) return;
    const std::string url =
        server.Url(random() % 2 ? "/" : "/hang", random() % 4 ? "localhost" : "127.0.0.1");
    lane.request = transport().Send({.url = url, .bypass_proxy = random() % 2 == 0},
                                    [&lane, turn = lane.turn](const Result<Response>& result) {
                                      EXPECT_EQ(lane.turn, turn) << "called back after its cancellation";
                                      EXPECT_TRUE(result) << result.error().message();
                                      lane.finished = true;
                                    });
    lane.timer = engine->After(std::chrono::microseconds(random() % 12'000), [&] { next(lane); });
  };
  for (Lane& lane : lanes) next(lane);
  ASSERT_TRUE(RunUntil([&] { return cancelled >= kCancellations; }));
  lanes = {};

  EXPECT_EQ(Get(server.Url()), "ok");
  EXPECT_TRUE(RunUntil([&] { return quiet() && CountEntries("/proc/self/fd") <= descriptors; }));
  EXPECT_TRUE(RunUntil([&] { return CountEntries("/proc/self/task") <= threads; }));
}

TEST_F(TransportTest, TheTransportAndLoopMayGoRightAfterRequestsInFlight) {
  const Server server = Https(Hang);
  const Server proxy({}, Hang);
  proxies.https_proxy = proxy.Url();
  std::vector<Handle> requests;
  const auto send = [&](bool direct) {
    requests.push_back(
        transport().Send({.url = server.Url(), .bypass_proxy = direct}, [](const auto&) { ADD_FAILURE(); }));
  };
  for (const bool direct : {true, false}) send(direct);
  ASSERT_TRUE(RunUntil([&] { return server.requests().size() == 1 && proxy.requests().size() == 1; }));
  for (const bool direct : {true, false}) send(direct);

  requests.clear();
  made.reset();
  engine = Engine::Create();
  EXPECT_TRUE(RunUntil([&] { return server.open() == 0 && proxy.open() == 0; }));
}

TEST_F(TransportTest, ACallbackMayStartTheNextRequestInItsOwnHandle) {
  const Server server = Https(ReplyOk);
  Handle request;
  int replies = 0;
  const Callback<Response> again = [&](const Result<Response>& result) {
    EXPECT_TRUE(result);
    if (++replies < 3) request = transport().Send({.url = server.Url()}, again);
  };
  request = transport().Send({.url = server.Url()}, again);
  EXPECT_TRUE(RunUntil([&] { return replies == 3; }));
  EXPECT_EQ(server.accepted(), 1);
}

}  // namespace
}  // namespace kvsync::http
