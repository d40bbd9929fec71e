#include "kube/list.h"

#include <gtest/gtest.h>

#include <deque>

#include "http/fault.h"
#include "kube/retry.h"
#include "tests/support/fake_kube.h"
#include "tests/support/manual_loop.h"

namespace kvsync::kube {
namespace {

using std::chrono::seconds;

// A page with one object for each letter.
Reply Page(std::string_view letters, std::string_view next = {}) {
  Value items = Value::Array();
  for (const char letter : letters) items.Push(Value::Object({{"name", std::string(1, letter)}}));
  return test::ListReply("9", items, next);
}

class ListTest : public testing::Test {
 protected:
  ListTest() {
    kube.latency = seconds(1);
    kube.handler = [this](const Request&) {
      Result<Reply> page = pages.at(0);
      pages.pop_front();
      return page;
    };
  }

  Handle Start(const Callback<Reply>& done) {
    Request request = FirstPage(kSecret, "n", {{"labelSelector", "a=b"}});
    request.accept = kAcceptMetadataList;
    return List(
        kube, request, [this](const Value& item) { seen += item["name"].text(); }, done);
  }

  Handle Start() {
    return Start([this](const Result<Reply>& reply) { ends.push_back(Describe(reply)); });
  }

  test::ManualLoop loop;
  test::FakeKube kube{loop};
  std::deque<Result<Reply>> pages;
  std::string seen;
  std::vector<std::string> ends;
};

TEST_F(ListTest, EveryPageRepeatsTheRequestWithTheLastToken) {
  pages = {Page("ab", "p2"), Page("", "p3"), Page("c")};
  const Handle list = Start();
  loop.Advance(seconds(10));
  EXPECT_EQ(seen, "abc");
  EXPECT_EQ(ends, std::vector<std::string>{"200"});
  ASSERT_EQ(kube.calls.size(), 3U);
  EXPECT_EQ(kube.calls[0].query, (StringMap{{"labelSelector", "a=b"}, {"limit", "100"}}));
  EXPECT_EQ(kube.calls[2].query, (StringMap{{"continue", "p3"}, {"labelSelector", "a=b"}, {"limit", "100"}}));
  EXPECT_EQ(kube.calls[2].path, "/api/v1/namespaces/n/secrets");
  EXPECT_EQ(kube.calls[2].accept, kAcceptMetadataList);
}

TEST_F(ListTest, APageIsHandedOverBeforeTheNextComesAndDroppingTheHandleEndsTheList) {
  pages = {Page("ab", "p2"), Page("c")};
  Handle list = Start();
  loop.Advance(seconds(1));
  EXPECT_EQ(seen, "ab");
  list.Cancel();
  loop.Advance(seconds(10));
  EXPECT_EQ(seen, "ab");
  EXPECT_TRUE(ends.empty());
}

TEST_F(ListTest, AnExpiredTokenOrALostReplyEndsTheListAsAFailure) {
  pages = {Page("a", "p2"), test::StatusReply(410, "Expired"), Page("b", "p2"),
           Fail(Reason::kTargetRejected, Next::kRetry, "connection refused")};
  for (int i = 0; i < 2; ++i) {
    const Handle list = Start();
    loop.Advance(seconds(10));
  }
  EXPECT_EQ(seen, "ab");
  EXPECT_EQ(ends, (std::vector<std::string>{"410 Expired", "connection refused"}));
}

TEST_F(ListTest, APageThatIsTooLargeIsAskedForWithFewerObjectsAndLaterOnesGrowAgain) {
  const Failure too_large(
      Error(Reason::kTargetRejected, Next::kRetry, "too large").With(http::kExceededFact, "x"));
  Reply large = Page("a", "p2");
  large.bytes = size_t{5} << 20;
  pages = {too_large, too_large, too_large, large, Page("b", "p3"), too_large, too_large};
  const Handle list = Start();
  loop.Advance(seconds(10));
  std::vector<std::string> asked;
  asked.reserve(kube.calls.size());
  for (const Request& call : kube.calls)
    asked.push_back(fmt::format("{} in {}", call.query.at("limit"), call.max_reply_bytes >> 20));
  EXPECT_EQ(asked, (std::vector<std::string>{"100 in 1", "25 in 1", "6 in 1", "1 in 32", "1 in 32", "2 in 1",
                                             "1 in 32"}));
  EXPECT_EQ(seen, "ab");
  EXPECT_EQ(ends, std::vector<std::string>{"too large"});
}

TEST_F(ListTest, ARetryAfterAnExpiredTokenBeginsAtTheFirstPage) {
  pages = {Page("a", "p2"), test::StatusReply(410, "Expired"), Page("a", "q2"), Page("b")};
  Handle list;
  list = WithRetries(loop, seconds(1), seconds(1), [&](const Task& retry) {
    return Start([&list, retry](const Result<Reply>& reply) { IsOk(reply) ? list.Cancel() : retry(); });
  });
  loop.Advance(seconds(10));
  EXPECT_EQ(seen, "aab");
  EXPECT_FALSE(kube.calls.at(2).query.contains("continue"));
  EXPECT_FALSE(list);
}

TEST_F(ListTest, RetriesBackOffUpToTheLimitAndEndWithTheHandle) {
  int attempts = 0;
  Handle retries = WithRetries(loop, seconds(2), seconds(8), [&](const Task& retry) {
    ++attempts;
    return loop.After({}, retry);
  });
  loop.Advance(seconds(80));
  EXPECT_GE(attempts, 12);
  EXPECT_LE(attempts, 22);
  retries.Cancel();
  attempts = 0;
  loop.Advance(seconds(80));
  EXPECT_EQ(attempts, 0);
}

TEST(FirstPage, KeepsTheCallersLimit) {
  EXPECT_EQ(FirstPage(kPod, "", {{"limit", "1"}}).query, (StringMap{{"limit", "1"}}));
}

TEST(ObjectOrNull, OnlyA404MeansThatTheObjectIsAbsent) {
  EXPECT_TRUE(ObjectOrNull(Reply{200, Value::Object()}).value().IsObject());
  EXPECT_TRUE(ObjectOrNull(test::StatusReply(404, "NotFound")).value().IsNull());
  EXPECT_FALSE(ObjectOrNull(test::StatusReply(403, "Forbidden")));
  EXPECT_FALSE(ObjectOrNull(Fail(Reason::kTargetRejected, Next::kRetry, "connection refused")));
}

}  // namespace
}  // namespace kvsync::kube
