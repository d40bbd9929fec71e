#include "outputs/secret/write_window.h"

#include <gtest/gtest.h>

#include <vector>

#include "tests/support/manual_loop.h"

namespace kvsync::outputs {
namespace {

TEST(WriteWindow, ANamespaceWhoseWritesHangLeavesRoomForOthers) {
  test::ManualLoop loop;
  WriteWindow window(loop, 6);
  std::string started;
  std::vector<Handle> hung(30);
  for (Handle& place : hung) place = window.EnterFor("slow", Urgency::kNew, [&] { started += 's'; });
  const Handle other = window.EnterFor("other", Urgency::kNew, [&] { started += 'o'; });
  loop.Advance();
  EXPECT_EQ(started, "sso");
  EXPECT_EQ(window.waiting(), 28U);
  hung[0].Cancel();
  loop.Advance();
  EXPECT_EQ(started, "ssos");
}

TEST(WriteWindow, TheCopiesOfAClusterResourceLeaveRoomForOthers) {
  test::ManualLoop loop;
  WriteWindow window(loop, 6);
  std::string started;
  std::vector<Handle> copies(30);
  for (size_t i = 0; i < copies.size(); ++i)
    copies[i] = window.EnterForCopy("uid", std::to_string(i), Urgency::kNew, [&] { started += 'c'; });
  loop.Advance();
  const Handle other = window.EnterFor("29", Urgency::kNew, [&] { started += 'o'; });
  loop.Advance();
  EXPECT_EQ(started, "cco");
  EXPECT_EQ(window.waiting(), 28U);
  copies[0].Cancel();
  loop.Advance();
  EXPECT_EQ(started, "ccoc");
}

TEST(WriteWindow, AStatusWaitsForAPauseInAStreamOfNewSecretsButNotForLong) {
  using namespace std::chrono_literals;
  test::ManualLoop loop;
  WriteWindow window(loop, 6);
  const auto stream = [&](int secrets) {
    for (int i = 0; i < secrets; ++i) {
      window.EnterFor("shop", Urgency::kNew, [] {}).Cancel();
      loop.Advance(10ms);
    }
  };
  int written = 0;
  std::vector<Handle> statuses;
  const auto report = [&] { statuses.push_back(window.EnterForStatus([&] { ++written; })); };
  stream(5);
  report();
  stream(100);
  EXPECT_EQ(written, 1);
  report();
  stream(200);
  EXPECT_EQ(written, 1);
  stream(120);
  EXPECT_EQ(written, 2);
  report();
  loop.Advance(200ms);
  EXPECT_EQ(written, 3);
}

TEST(WriteWindow, RepairsAndNewSecretsOvertakeABacklog) {
  test::ManualLoop loop;
  WriteWindow window(loop, 3);
  std::string started;
  std::map<size_t, Handle> places;
  const auto write = [&](char name) -> Task {
    return [&, name, id = places.size()] {
      started += name;
      places[id].Cancel();
    };
  };
  const auto enter = [&](const char* ns, Urgency urgency, char name) {
    places.emplace(places.size(), window.EnterFor(ns, urgency, write(name)));
  };
  for (int i = 0; i < 3; ++i) enter("shop", Urgency::kRefresh, '.');
  enter("shop", Urgency::kNew, 'n');
  enter("shop", Urgency::kRepair, 'r');
  loop.Advance();
  EXPECT_EQ(started, "rn...");
}

}  // namespace
}  // namespace kvsync::outputs
