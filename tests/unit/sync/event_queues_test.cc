#include "sync/event_queues.h"

#include "tests/support/fake_queue.h"
#include "tests/support/results.h"

namespace kvsync::sync {
namespace {

using namespace std::chrono_literals;
using test::FakeQueue;
using test::Has;
using test::Said;

class Queues : public testing::Test, public test::FakeAzure {
 protected:
  std::unique_ptr<EventQueues::Subscription> Subscribe(const std::string& ns, const std::string& vault,
                                                       const std::string& secret = "s") {
    api::Source source = *Source(vault, secret);
    source.identity.cloud = std::make_shared<api::Cloud>(
        api::Cloud{"Test", "test", "https://login.test", "https://test", {"api://t"}, suffix});
    return queues.Subscribe(named, std::make_shared<api::Source>(source), ns, [] {});
  }

  void Flood(const std::string& vault, int count) {
    for (int i = 0; i < count; ++i) queue.Put(FakeQueue::Event(vault, "x", std::to_string(i)));
  }

  FakeQueue queue{*this};
  std::string suffix = "queue.test";
  api::EventQueue named{FakeQueue::kHost, FakeQueue::kUrl};
  std::map<std::string, int> hints;
  fetch::Surprises surprises;
  EventQueues queues{
      sessions, metrics, surprises,
      [this](const api::Source& from, bool from_admin, const std::string&, const std::string&) {
        ++hints[from.host + (from_admin ? " admin" : "")];
        return from_admin;
      }};
};

TEST_F(Queues, AHostOutsideTheCloudGetsNoRequest) {
  for (const char* host :
       {"queue.test", "a.b.queue.test", "a.xqueue.test", "a.queue.test.example", "a.test", "queue"}) {
    named = {host, fmt::format("https://{}/cluster", host)};
    const auto subscription = Subscribe("", "a");
    loop.Advance(5s);
    EXPECT_TRUE(Has(Said(subscription->outcome().value()), "NotAllowed")) << host;
    EXPECT_FALSE(subscription->up());
  }
  suffix = "";
  EXPECT_TRUE(Has(Said(Subscribe("", "a")->outcome().value()), "queueSuffix"));
  EXPECT_TRUE(transport.requests.empty());
}

TEST_F(Queues, VaultsWithOneIdentityShareAListenerWhichEndsWithTheLast) {
  auto first = Subscribe("shop", "a");
  auto second = Subscribe("shop", "b");
  loop.Advance(10s);
  first.reset();
  loop.Advance(10s);
  second.reset();
  loop.Advance(10s);
  EXPECT_EQ(Count("/messages"), 20U);
}

TEST_F(Queues, ANoticeGoesToTheVaultThatItNamesWhoeverTakesIt) {
  const auto first = Subscribe("shop", "a");
  const auto second = Subscribe("", "b", "other");
  for (const char* vault : {"A", "b", "c"}) Flood(vault, 1);
  loop.Advance(1s);
  EXPECT_EQ(hints, (std::map<std::string, int>{{"a.test", 1}, {"b.test admin", 1}}));
}

TEST_F(Queues, AQueueSpeaksOnlyForTheVaultsThatNameIt) {
  const auto tenant = Subscribe("shop", "a");
  named = {"other.queue.test", "https://other.queue.test/cluster"};
  const auto admin = Subscribe("", "b");
  Flood("b", 1);
  loop.Advance(1s);
  EXPECT_TRUE(queue.messages.empty());
  EXPECT_TRUE(hints.empty());
}

TEST_F(Queues, AHintThatHasReachedEveryoneIsNotRepeated) {
  const auto admin = Subscribe("", "a");
  const auto tenant = Subscribe("shop", "a", "other");
  Flood("a", 1);
  loop.Advance(1s);
  EXPECT_EQ(hints, (std::map<std::string, int>{{"a.test admin", 1}}));
}

TEST_F(Queues, ANamespaceHasOneAllowanceThatNewVaultsAndCredentialsDoNotRefill) {
  for (int round = 0; round < 3; ++round) {
    const auto first = Subscribe("shop", "a", fmt::format("first {}", round));
    const auto second = Subscribe("shop", "a", fmt::format("second {}", round));
    Flood("a", 500);
    loop.Advance(5s);
    ASSERT_TRUE(queue.messages.empty());
  }
  EXPECT_GT(hints["a.test"], EventQueues::kTenantBurst);
  EXPECT_LE(hints["a.test"], EventQueues::kTenantBurst + 15);
}

TEST_F(Queues, ASpentAllowanceComesBackAndLimitsNobodyElse) {
  const auto noisy = Subscribe("noisy", "a");
  const auto quiet = Subscribe("quiet", "b");
  const auto admin = Subscribe("", "c");
  Flood("a", 500);
  Flood("b", 100);
  Flood("c", 500);
  loop.Advance(5min);
  EXPECT_LT(std::exchange(hints["a.test"], 0), 210);
  EXPECT_EQ(hints["b.test"], 100);
  EXPECT_EQ(hints["c.test admin"], 500);
  Flood("a", EventQueues::kTenantBurst);
  loop.Advance(5s);
  EXPECT_EQ(hints["a.test"], EventQueues::kTenantBurst);
}

TEST_F(Queues, AQueueIsSilentOnlyIfItsOwnVaultKeepsChangingWithNoEvent) {
  const auto subscription = Subscribe("shop", "a");
  int version = 0;
  const auto change = [&](int count, const api::SourcePtr& reader, UnixSeconds age = 0) {
    for (int i = 0; i < count; ++i)
      surprises.Notify(*reader,
                       {.name = "db", .version = std::to_string(++version), .created = loop.WallNow() - age});
  };
  const auto silent_after = [&](Duration time) {
    loop.Advance(time);
    return subscription->silent();
  };
  change(5, Source("b"));
  change(5, Source("a", "another identity"));
  change(5, Source("a"), 60);
  change(2, Source("a"));
  EXPECT_FALSE(silent_after(1h));

  change(1, Source("a"));
  EXPECT_FALSE(silent_after(20s));
  Flood("a", 1);
  EXPECT_FALSE(silent_after(1min));

  change(3, Source("a"));
  Flood("b", 1);
  EXPECT_TRUE(silent_after(31s));
  EXPECT_FALSE(subscription->up());
  Flood("a", 1);
  EXPECT_FALSE(silent_after(2s));
}

}  // namespace
}  // namespace kvsync::sync
