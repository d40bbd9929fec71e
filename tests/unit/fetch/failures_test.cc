#include "tests/unit/fetch/fixture.h"

namespace kvsync::fetch {
namespace {

using namespace std::chrono_literals;
using History = std::vector<std::string>;
using test::Respond;

TEST_F(Fetch, OneMissingObjectWithholdsAllUnlessItIsOptional) {
  const Consumer& strict = Want({{.object_name = "db"}, {.object_name = "new"}}, {});
  const Consumer& lenient = Want({{.object_name = "db"}, {.optional = true, .object_name = "new"}}, {});
  loop.Advance(1s);
  secrets["new"] = {};
  loop.Advance(1min);
  EXPECT_EQ(strict.history, (History{"ObjectNotFound", "db@v1 new@v1"}));
  EXPECT_EQ(lenient.history, (History{"db@v1", "db@v1 new@v1"}));
}

TEST_F(Fetch, AnOutageDoesNotMakeAnOptionalObjectAbsent) {
  Inject("/secrets/", Respond(503, ""));
  const Consumer& consumer = Want({{.optional = true, .object_name = "db"}}, {});
  loop.Advance(1min);
  EXPECT_EQ(consumer.history, History{"VaultUnreachable"});
}

TEST_F(Fetch, OneLostPollGoesUnreported) {
  const Consumer& consumer = Want("db");
  loop.Advance(1s);
  Inject("/secrets/", Respond(503, ""));
  while (Count("/secrets/") < 2) loop.Advance(10ms);
  fault = nullptr;
  loop.Advance(1min);
  EXPECT_EQ(consumer.history, History{"db@v1"});
}

TEST_F(Fetch, AnOutageServesStaleValuesForMaxStaleAndBacksOff) {
  Want("db");
  loop.Advance(1s);
  Inject("/secrets/", Respond(503, ""));
  loop.Advance(30min);
  EXPECT_LT(Count("/secrets/"), 70U);
  const Consumer& early = Want("db");
  loop.Advance(31min);
  const Consumer& late = Want("db");
  loop.Advance(1s);
  EXPECT_EQ(early.history.at(0), "db@v1 VaultUnreachable");
  EXPECT_EQ(late.history, History{"VaultUnreachable"});
  fault = nullptr;
  loop.Advance(61s);
  for (const Consumer& consumer : consumers) EXPECT_EQ(consumer.sees, "db@v1");
}

TEST_F(Fetch, ARefusalEvictsSoALaterOutageServesNothing) {
  const Consumer& first = Want("db");
  loop.Advance(1s);
  Inject("/secrets/", VaultError(403, "Forbidden"));
  // The outage begins before the next attempt, whose time is random.
  for (int step = 0; step < 600 && first.sees != "AccessDenied"; ++step) loop.Advance(100ms);
  ASSERT_EQ(first.sees, "AccessDenied");
  Inject("/secrets/", Respond(503, ""));
  const Consumer& later = Want("db");
  loop.Advance(1s);
  EXPECT_EQ(later.history, History{"VaultUnreachable"});
}

TEST_F(Fetch, ARefusedIdentityLosesAllItsValuesButARefusedObjectOnlyItself) {
  const Consumer& bystander = Want("api", {.interval = 1h});
  Want("db");
  loop.Advance(1s);
  Inject("/secrets/db", VaultError(403, "Forbidden", "ForbiddenByRbac"));
  loop.Advance(2min);
  EXPECT_EQ(bystander.sees, "api@v1");
  Inject("/secrets/", VaultError(403, "Forbidden", "ForbiddenByFirewall"));
  loop.Advance(2min);
  EXPECT_EQ(bystander.sees, "FirewallBlocked");
}

TEST_F(Fetch, ARefusedTokenIsReplacedOnceAMinuteAtMost) {
  fault = [](const http::Request& request) -> std::optional<test::FakeTransport::Answer> {
    if (request.bearer_token.Reveal() != "token1") return std::nullopt;
    return VaultError(401, "Unauthorized");
  };
  const Consumer& consumer = Want("db");
  loop.Advance(1s);
  EXPECT_EQ(consumer.history, History{"db@v1"});
  Inject("/secrets/", VaultError(401, "Unauthorized"));
  loop.Advance(10min);
  EXPECT_EQ(consumer.sees, "CredentialRejected");
  EXPECT_LE(tokens_issued, 12);
}

TEST_F(Fetch, OneVaultsRefusalDoesNotTakeTheTokenFromAnother) {
  const Consumer& healthy = Want("db", {.interval = 5s});
  loop.Advance(1s);
  fault = [](const http::Request& request) -> std::optional<test::FakeTransport::Answer> {
    if (request.url.starts_with("https://a.test")) return std::nullopt;
    return request.method == "POST" ? Respond(503, "") : VaultError(401, "Unauthorized");
  };
  const Consumer& refused = Want("db", {.source = Source("b")});
  loop.Advance(5min);
  EXPECT_EQ(refused.history, History{"CredentialRejected"});
  EXPECT_EQ(healthy.history, History{"db@v1"});
}

TEST_F(Fetch, AnotherFailureDoesNotHideARefusal) {
  Inject("/secrets/db", VaultError(403, "Forbidden"));
  const Consumer& consumer = Want({{.object_name = "absent"}, {.object_name = "db"}}, {});
  loop.Advance(1s);
  EXPECT_EQ(consumer.sees, "AccessDenied");
}

TEST_F(Fetch, AMissingObjectIsPolledAtTheShortestInterval) {
  Want("late", {.interval = 1h});
  loop.Advance(3h);
  AwaitRequest("late", 1s);
  loop.Advance(1s);
  const Consumer& eager = Want("late", {.interval = 5s});
  secrets["late"] = {};
  loop.Advance(5s);
  EXPECT_EQ(eager.sees, "late@v1");
}

TEST_F(Fetch, ReadsResumeAsSoonAsSignInDoes) {
  Inject("login", Respond(401, R"({"error":"invalid_client"})"));
  const Consumer& consumer = Want("db", {.interval = 1h});
  loop.Advance(10min);
  EXPECT_EQ(Count("/secrets/"), 0U);
  fault = nullptr;
  while (tokens_issued == 0) loop.Advance(10ms);
  loop.Advance(100ms);
  EXPECT_EQ(consumer.history, (History{"CredentialRejected", "db@v1"}));
}

TEST_F(Fetch, RetryAfterPausesEveryIdentityOfThatVaultOnly) {
  Inject("a.test/secrets", VaultError(429, "Throttled", "", {{"retry-after", "30"}}));
  const Consumer& first = Want("db");
  loop.Advance(1s);
  fault = nullptr;
  const Consumer& second =
      Want("db", {.source = Source("a", "other"), .demand = {ReadOptions::Mode::kFresh}});
  const Consumer& elsewhere = Want("db", {.source = Source("b")});
  loop.Advance(29s);
  EXPECT_EQ(Count("a.test/secrets"), 1U);
  EXPECT_EQ(elsewhere.sees, "db@v1");
  loop.Advance(3s);
  EXPECT_EQ(first.history, (History{"Throttled", "db@v1"}));
  EXPECT_EQ(second.history, (History{"Throttled", "db@v1"}));
}

TEST_F(Fetch, ThrottlingWithNoRetryAfterBacksOff) {
  Inject("/secrets/", VaultError(429, "Throttled"));
  const Consumer& consumer = Want("db");
  loop.Advance(5min);
  EXPECT_EQ(consumer.sees, "Throttled");
  EXPECT_LT(Count("/secrets/"), 25U);
}

TEST_F(Fetch, AHungVaultHoldsUpNoOtherAndAllItsConsumersHearAtTheFirstDeadline) {
  Inject("a.test/secrets", std::nullopt);
  for (int i = 0; i < 200; ++i) Want(std::to_string(i));
  const Consumer& elsewhere = Want("db", {.source = Source("b")});
  loop.Advance(100ms);
  EXPECT_EQ(elsewhere.sees, "db@v1");
  consumers.pop_back();
  loop.Advance(10s);
  EXPECT_EQ(Count("a.test/secrets"), Options().max_in_flight);
  for (const Consumer& consumer : consumers) EXPECT_EQ(consumer.sees, "VaultUnreachable");
}

TEST_F(Fetch, AHungObjectHoldsUpNoOther) {
  Inject("/secrets/api", std::nullopt);
  Want("api");
  const Consumer& healthy = Want("db", {.interval = 5s});
  loop.Advance(10min);
  EXPECT_EQ(healthy.history, History{"db@v1"});
}

TEST_F(Fetch, ARefusalByTheNetworkIsRetriedWithinTwentySecondsOnNewConnections) {
  const http::Response refusal = VaultError(403, "Forbidden", "ForbiddenByConnection");
  Inject("a.test", refusal);
  const Consumer& consumer = Want("db", {.interval = 1h});
  loop.Advance(10min);
  for (int i = 0; i < 20; ++i) {
    const size_t before = Count("a.test");
    loop.Advance(21s);
    EXPECT_GT(Count("a.test"), before);
  }
  EXPECT_TRUE(transport.requests.back().is_misdirected(refusal));
  EXPECT_FALSE(transport.requests.back().is_misdirected(VaultError(403, "Forbidden", "ForbiddenByRbac")));
  fault = nullptr;
  loop.Advance(21s);
  EXPECT_EQ(consumer.sees, "db@v1");
}

}  // namespace
}  // namespace kvsync::fetch
