#include "kube/events.h"

#include <gtest/gtest.h>

#include "tests/support/fake_kube.h"
#include "tests/support/manual_loop.h"

namespace kvsync::kube {
namespace {

class EventsTest : public testing::Test {
 protected:
  EventsTest() {
    kube.handler = [](const Request&) { return Reply{201}; };
  }

  test::ManualLoop loop;
  test::FakeKube kube{loop};
  Events events{loop, kube};
  const Subject subject{kSecret, {"shop", "db"}, "uid"};
};

TEST_F(EventsTest, GoToTheSubjectsNamespaceCutToFit) {
  events.Warning(subject, "Broken", std::string(5000, 'x'));
  const Request& request = kube.calls.at(0);
  EXPECT_EQ(request.path, "/api/v1/namespaces/shop/events");
  EXPECT_EQ(
      request.body["involvedObject"].AsMap(),
      (StringMap{
          {"apiVersion", "v1"}, {"kind", "Secret"}, {"namespace", "shop"}, {"name", "db"}, {"uid", "uid"}}));
  EXPECT_EQ(request.body["type"].text(), "Warning");
  EXPECT_EQ(request.body["message"].text().size(), 1024U);
}

TEST_F(EventsTest, AboutClusterScopedSubjectsGoToDefault) {
  events.Normal({kNamespace, {.name = "shop"}, "uid"}, "Fine", "");
  EXPECT_EQ(kube.calls.at(0).path, "/api/v1/namespaces/default/events");
  EXPECT_TRUE(kube.calls.at(0).body["involvedObject"]["namespace"].IsNull());
}

TEST_F(EventsTest, EachSubjectGetsABurstAndThenOneInFiveMinutes) {
  for (int i = 0; i < 40; ++i) events.Normal(subject, "Again", "");
  events.Normal({kSecret, {"shop", "other"}, "uid2"}, "Once", "");
  loop.Advance(std::chrono::minutes(5));
  EXPECT_EQ(kube.calls.size(), 26U);
  for (int i = 0; i < 40; ++i) events.Normal(subject, "Again", "");
  loop.Advance();
  EXPECT_EQ(kube.calls.size(), 27U);
}

TEST_F(EventsTest, FrequentNewsOfOneKindDoesNotSilenceAnother) {
  for (int i = 0; i < 40; ++i) events.Normal(subject, "Rotated", "");
  events.Warning(subject, "Broken", "");
  loop.Advance();
  EXPECT_EQ(kube.calls.back().body["reason"].text(), "Broken");
}

TEST_F(EventsTest, AClusterResourceSaysOnceWhatEachOfItsNamespacesSays) {
  const Subject everywhere{kNamespace, {.name = "shop"}, "uid"};
  for (const char* message : {"one", "one", "two", "one"}) events.Once(everywhere, false, "Rotated", message);
  loop.Advance(std::chrono::minutes(1));
  EXPECT_EQ(kube.calls.size(), 2U);
  events.Once(everywhere, false, "Rotated", "one");
  EXPECT_EQ(kube.calls.size(), 3U);
}

TEST_F(EventsTest, OnlyABoundedNumberWaitAndAFailureHoldsUpNoOther) {
  kube.handler = [this](const Request&) { return Reply{kube.calls.size() == 1 ? 403 : 201}; };
  for (int i = 0; i < 10'500; ++i) events.Normal({kSecret, {"shop", std::to_string(i)}, "uid"}, "Once", "");
  loop.Advance();
  EXPECT_EQ(kube.calls.size(), 10'000U);
}

}  // namespace
}  // namespace kvsync::kube
