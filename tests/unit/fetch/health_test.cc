#include "tests/unit/fetch/fixture.h"

namespace kvsync::fetch {
namespace {

using namespace std::chrono_literals;
using History = std::vector<std::string>;

class VaultHealth : public Fetch {
 protected:
  const http::Response refusal = VaultError(403, "Forbidden", "ForbiddenByRbac");
  const std::shared_ptr<Health> health = cache.HealthOf(Source());
  History shown;
  const Handle listener = health->OnOutcome([this] {
    const Result<> outcome = health->outcome().value_or(Result<>());
    shown.emplace_back(outcome ? "ok" : ReasonName(outcome.error().reason));
    EXPECT_FALSE(test::Has(test::Said(outcome), "db"));
  });
};

TEST_F(VaultHealth, AnUnusedVaultIsWellAndCostsNothing) {
  loop.Advance(1h);
  EXPECT_EQ(shown, History{"ok"});
  EXPECT_TRUE(transport.requests.empty());
}

TEST_F(VaultHealth, EachCauseIsShownOnceAndEndsWithTheNextAnswer) {
  Want("db");
  Want("api");
  loop.Advance(1s);
  for (const auto& answer :
       {refusal, test::Respond(503, ""), VaultError(403, "Forbidden", "ForbiddenByFirewall"),
        VaultError(401, "Unauthorized")}) {
    Inject("/secrets", answer);
    loop.Advance(10min);
    fault = nullptr;
    loop.Advance(3min);
  }
  EXPECT_EQ(shown, (History{"ok", "AccessDenied", "ok", "VaultUnreachable", "ok", "FirewallBlocked", "ok",
                            "CredentialRejected", "ok"}));
}

TEST_F(VaultHealth, AMissingObjectIsAnAnswer) {
  Want("absent");
  loop.Advance(10min);
  EXPECT_EQ(shown, History{"ok"});
}

TEST_F(VaultHealth, OneObjectsFailureIsNotTheVaultsHoweverSeldomTheOthersAreRead) {
  Inject("/secrets/db", refusal);
  Want("db", {.interval = 5s});
  loop.Advance(500ms);
  Want("api", {.interval = 1h});
  loop.Advance(2h);
  Inject("/secrets/db", test::Respond(503, ""));
  loop.Advance(2h);
  EXPECT_EQ(shown, History{"ok"});
}

TEST_F(VaultHealth, AReaderThatReadsOnceCountsUntilItIsRefused) {
  Inject("/secrets/db", refusal);
  Want("db");
  Want("api", {.interval = 0s});
  loop.Advance(10min);
  EXPECT_EQ(shown, History{"ok"});
  Inject("/secrets/", refusal);
  Want("api", {.interval = 0s});
  loop.Advance(10s);
  EXPECT_EQ(shown, (History{"ok", "AccessDenied"}));
}

TEST_F(VaultHealth, APinnedVersionHidesNoOutage) {
  Want({{.object_name = "api", .object_version = "v0"}, {.object_name = "db"}}, {});
  loop.Advance(1s);
  Inject("/secrets", test::Respond(503, ""));
  loop.Advance(2min);
  EXPECT_EQ(shown, (History{"ok", "VaultUnreachable"}));
}

TEST_F(VaultHealth, PassingFailuresAndThrottlingAreNotShown) {
  Want("db", {.interval = 5s});
  loop.Advance(1s);
  fault = [this, count = 0](const http::Request&) mutable -> std::optional<test::FakeTransport::Answer> {
    const int step = count++ % 5;
    if (step < 2) return test::Respond(503, "");
    if (step == 3) return refusal;
    return std::nullopt;
  };
  loop.Advance(10min);
  Inject("/secrets", VaultError(429, "Throttled"));
  loop.Advance(10min);
  EXPECT_EQ(shown, History{"ok"});
}

TEST_F(VaultHealth, AnotherIdentitysFailuresDoNotCount) {
  Inject("/secrets/", refusal);
  Want("db", {.source = Source("a", "other")});
  loop.Advance(10min);
  EXPECT_EQ(shown, History{"ok"});
}

TEST_F(VaultHealth, AFailureOutlastsAChangeOfReadersButNotTheirAbsence) {
  Inject("/secrets/", refusal);
  for (const char* name : {"db", "api"}) {
    Want(name);
    loop.Advance(1min);
    consumers.clear();
    loop.Advance(1s);
  }
  EXPECT_EQ(shown, History{"AccessDenied"});
  loop.Advance(Health::kUnusedAfter);
  EXPECT_EQ(shown, (History{"AccessDenied", "ok"}));
}

}  // namespace
}  // namespace kvsync::fetch
