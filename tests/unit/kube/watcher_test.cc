#include "kube/watcher.h"

#include <gtest/gtest.h>

#include <deque>

#include "kube/tracker.h"
#include "tests/support/fake_kube.h"
#include "tests/support/manual_loop.h"

namespace kvsync::kube {
namespace {

using std::chrono::seconds;
using test::ListReply;
using test::StatusReply;

Value Object(std::string_view name, std::string_view version) {
  return Value::Object(
      {{"metadata", Value::Object({{"namespace", "n"}, {"name", name}, {"resourceVersion", version}})}});
}

Failure Unreachable() { return Fail(Reason::kTargetRejected, Next::kRetry, "connection refused"); }

class WatcherTest : public testing::Test {
 protected:
  WatcherTest() {
    kube.handler = [this](const Request&) {
      Result<Reply> page = pages.front();
      if (pages.size() > 1) pages.pop_front();
      return page;
    };
  }

  WatchOptions Options() {
    return {.type = kSecret,
            .on_object = [this](const Value& object) { seen += Name::Of(object).name; },
            .on_delete = [this](const Name& name) { seen += "-" + name.name; },
            .on_list_begin = [this] { seen += "["; },
            .on_list_end = [this] { seen += "]"; }};
  }

  void Start(WatchOptions options) {
    handle = Watch(loop, kube, std::move(options));
    loop.Advance(seconds(4));
  }

  const test::FakeKube::Watch& Open() const {
    if (kube.watches.size() != 1) throw std::logic_error("expected one open watch");
    return kube.watches.front();
  }

  void Expire(Value items) {
    pages = {ListReply("50", std::move(items))};
    Open().Send("ERROR", StatusReply(410, "Expired").body);
    loop.Advance(seconds(3));
  }

  test::ManualLoop loop;
  test::FakeKube kube{loop};
  std::deque<Result<Reply>> pages{ListReply("9", Value::Array({Object("a", "1"), Object("b", "2")}))};
  std::string seen;
  Handle handle;
};

TEST_F(WatcherTest, ListsInPagesThenWatchesFromTheListsVersion) {
  pages = {ListReply("9", Value::Array({Object("a", "1")}), "p2"), ListReply("9", Value::Array(), "p3"),
           ListReply("9", Value::Array({Object("b", "2")}))};
  Start(Options());
  EXPECT_EQ(kube.calls.at(2).query.at("continue"), "p3");
  EXPECT_EQ(Open().request.query.at("resourceVersion"), "9");
  EXPECT_GT(Open().timeout, seconds(std::stoi(Open().request.query.at("timeoutSeconds"))));
  Open().Send("ADDED", Object("c", "10"));
  Open().Send("DELETED", Object("a", "11"));
  EXPECT_EQ(seen, "[ab]c-a");
}

TEST_F(WatcherTest, AWatchThatTimesOutGoesOnFromItsBookmark) {
  Start(Options());
  Open().Send("BOOKMARK", Object("", "40"));
  loop.Advance(seconds(150));
  Open().End(Reply{200});
  EXPECT_EQ(Open().request.query.at("resourceVersion"), "40");
  EXPECT_EQ(seen, "[ab]");
}

TEST_F(WatcherTest, ExpiryInsideA200ListsAgainAndReportsWhatHasGone) {
  Start(Options());
  Expire(Value::Array({Object("b", "2")}));
  EXPECT_EQ(seen, "[ab][b-a]");
  EXPECT_EQ(Open().request.query.at("resourceVersion"), "50");
}

TEST_F(WatcherTest, ExpiryAsAStatusAVersionFromTheFutureAndGarbageEachListAgain) {
  Start(Options());
  Open().End(StatusReply(410, "Gone"));
  loop.Advance(seconds(3));
  Open().Send(
      "ERROR",
      ParseJson(R"({"code":504,"details":{"causes":[{"reason":"ResourceVersionTooLarge"}]}})").value());
  loop.Advance(seconds(3));
  Open().SendLine("<html>");
  loop.Advance(seconds(3));
  EXPECT_EQ(seen, "[ab][ab][ab][ab]");
}

TEST_F(WatcherTest, ASilentWatchListsAgainInTimeAndReportsWhatARestoreUndid) {
  WatchOptions options = Options();
  options.on_rollback = [this](const Name& name) { seen += "<" + name.name; };
  Start(options);
  Open().Send("MODIFIED", Object("a", "10"));
  Open().Send("ADDED", Object("c", "11"));
  loop.Advance(kRelistInterval / 2);
  EXPECT_EQ(seen, "[ab]ac");
  loop.Advance(kRelistInterval / 2);
  EXPECT_EQ(seen, "[ab]ac[<aab-c]");
  EXPECT_EQ(Open().request.query.at("resourceVersion"), "9");
}

TEST_F(WatcherTest, ABrokenConnectionResumesButAServerThatWasAwayIsListed) {
  Start(Options());
  Open().End(Unreachable());
  loop.Advance(seconds(1));
  EXPECT_EQ(seen, "[ab]");
  Open().End(Unreachable());
  loop.Advance(seconds(1));
  EXPECT_EQ(seen, "[ab][ab]");
}

TEST_F(WatcherTest, AServerThatWasAwayBehindAProxyOrStartingIsListedToo) {
  for (const int status : {502, 503, 403}) {
    seen.clear();
    Start(Options());
    for (int attempt = 0; attempt < 2; ++attempt) {
      Open().End(StatusReply(status, ""));
      loop.Advance(seconds(1));
    }
    EXPECT_EQ(seen, "[ab][ab]") << status;
    handle.Cancel();
  }
}

TEST_F(WatcherTest, AnExpiredContinueTokenBeginsTheListAgain) {
  pages = {ListReply("9", Value::Array({Object("a", "1")}), "p2"), StatusReply(410, "Expired"),
           ListReply("20", Value::Array({Object("b", "2")}))};
  Start(Options());
  EXPECT_FALSE(kube.calls.at(2).query.contains("continue"));
  EXPECT_EQ(seen, "[a[b-a]");
}

TEST_F(WatcherTest, APageThatGetsNoReplyIsAskedForAgainSmaller) {
  pages = {ListReply("9", Value::Array(), "p2"), Unreachable(), ListReply("9", Value::Array())};
  Start(Options());
  EXPECT_EQ(kube.calls.at(2).query, (StringMap{{"continue", "p2"}, {"limit", "8"}}));
  EXPECT_EQ(seen, "[]");
}

TEST_F(WatcherTest, AReplyThatIsNoListDeletesNothing) {
  Start(Options());
  pages = {Reply{200, Value::Object()}};
  Open().End(StatusReply(410, "Gone"));
  loop.Advance(seconds(30));
  EXPECT_EQ(seen, "[ab]");
}

TEST_F(WatcherTest, WatchesThatCloseAtOnceAreNotAHotLoop) {
  Start(Options());
  int opened = 0;
  for (int tick = 0; tick < 6000; ++tick) {
    if (!kube.watches.empty()) {
      ++opened;
      Open().End(Reply{200});
    }
    loop.Advance(std::chrono::milliseconds(10));
  }
  EXPECT_GE(opened, 20);
  EXPECT_LE(opened, 45);
}

TEST_F(WatcherTest, ALongOutageIsLoggedOnceAndEndsWithinSeconds) {
  pages = {StatusReply(404, "NotFound")};
  testing::internal::CaptureStderr();
  Start(Options());
  loop.Advance(std::chrono::minutes(10));
  const std::string log = testing::internal::GetCapturedStderr();
  EXPECT_NE(log.find("the CRD is not installed"), std::string::npos);
  EXPECT_EQ(std::count(log.begin(), log.end(), '\n'), 1);
  pages = {ListReply("9", Value::Array())};
  loop.Advance(seconds(3));
  EXPECT_EQ(seen, "[]");
}

TEST_F(WatcherTest, TheClientIsOutOfTouchFromAFailureUntilTheWatchIsOpenAgain) {
  Start(Options());
  EXPECT_TRUE(kube.in_touch());
  Open().End(Unreachable());
  loop.Advance(seconds(10));
  EXPECT_FALSE(kube.in_touch());
  Open().request.on_open();
  EXPECT_TRUE(kube.in_touch());
  Open().End(StatusReply(503, ""));
  EXPECT_FALSE(kube.in_touch());
  handle.Cancel();
  EXPECT_TRUE(kube.in_touch());
}

TEST_F(WatcherTest, ATypeThatIsMissingOrForbiddenDoesNotPutTheClientOutOfTouch) {
  for (const int status : {403, 404}) {
    pages = {Unreachable(), StatusReply(status, "")};
    Start(Options());
    EXPECT_TRUE(kube.in_touch()) << status;
  }
}

TEST_F(WatcherTest, AbsenceIsConfirmedOnlyByTheServersWord) {
  pages = {Unreachable(), StatusReply(503, ""), Reply{200, Object("a", "1")}, StatusReply(404, "NotFound")};
  size_t confirmed_after = 0;
  handle = ConfirmAbsence(loop, kube, kSecret, {"n", "a"}, [&] { confirmed_after = kube.calls.size(); });
  loop.Advance(seconds(60));
  EXPECT_EQ(confirmed_after, 4U);
  EXPECT_EQ(kube.calls.size(), 4U);
}

TEST_F(WatcherTest, ARefusedWatchNamesRbac) {
  Start(Options());
  testing::internal::CaptureStderr();
  Open().End(StatusReply(403, "Forbidden"));
  EXPECT_NE(testing::internal::GetCapturedStderr().find("RBAC"), std::string::npos);
}

TEST_F(WatcherTest, ACallbackMayDropTheWatch) {
  WatchOptions options = Options();
  options.on_object = [this](const Value&) {
    handle.Cancel();
    seen += "x";
  };
  Start(options);
  EXPECT_EQ(seen, "[x");
  EXPECT_TRUE(kube.watches.empty());
}

TEST_F(WatcherTest, WithTheCallersStoreAListReportsOnlyWhatThatStoreHasLost) {
  struct Kept {
    bool listed = true;
  };
  MapStore<Kept> store;
  WatchOptions options = Options();
  options.store = &store;
  Start(options);
  store[{"n", "a"}];
  store[{"n", "c"}];
  Expire(Value::Array({Object("c", "20")}));
  EXPECT_EQ(seen, "[ab][c-a]");
}

class TrackerTest : public WatcherTest {
 protected:
  Handle Track(const std::string& name) {
    return tracker.Track({"n", name},
                         [this, name](const std::string& version) { seen += name + "=" + version + " "; });
  }

  Tracker tracker{loop, kube, kSecret};
};

TEST_F(TrackerTest, ReportsOnlyTrackedObjectsFromAMetadataWatch) {
  EXPECT_FALSE(tracker.synced());
  loop.Advance();
  EXPECT_TRUE(tracker.synced());
  EXPECT_EQ(kube.calls.at(0).accept, kAcceptMetadataList);
  EXPECT_EQ(Open().request.accept, kAcceptMetadata);
  Handle a = Track("a");
  Open().Send("MODIFIED", Object("b", "10"));
  Open().Send("MODIFIED", Object("a", "11"));
  Open().Send("DELETED", Object("a", "12"));
  a.Cancel();
  Open().Send("ADDED", Object("a", "13"));
  EXPECT_EQ(seen, "a=11 a= ");
}

TEST_F(TrackerTest, ANewListRepeatsTheStateOfEveryTrackedObject) {
  loop.Advance();
  const Handle a = Track("a");
  const Handle b = Track("b");
  Expire(Value::Array({Object("b", "30")}));
  EXPECT_EQ(seen, "b=30 a= ");
}

TEST_F(TrackerTest, AListenerMayReplaceItsOwnHandle) {
  loop.Advance();
  Handle a;
  a = tracker.Track({"n", "a"}, [&](const std::string&) {
    a.Cancel();
    a = Track("a");
  });
  Open().Send("MODIFIED", Object("a", "10"));
  Open().Send("MODIFIED", Object("a", "11"));
  EXPECT_EQ(seen, "a=11 ");
}

}  // namespace
}  // namespace kvsync::kube
