#include "base/trigger.h"
#include "tests/unit/pipeline/fixture.h"

namespace kvsync::pipeline {
namespace {

using Kind = Output::Kind;

// Each test runs for each kind of output, since one set of rules holds for all.
class Pipelines : public PipelineFixture, public testing::WithParamInterface<Kind>, public Output {
 protected:
  void Start(History history = {}, bool once = false) {
    pipeline.emplace(cache, input.ns, *this, std::move(history));
    pipeline->SetRecipe(input.recipe, GetParam(), once);
    Wake();
  }

  void Edit(const api::Recipe& recipe, bool once = false) {
    pipeline->SetRecipe(recipe, GetParam(), once);
    Wake();
  }

  std::string State(Duration after) {
    loop.Advance(after);
    return fmt::format("{} {}", progress.deliverable ? "deliverable" : "withheld",
                       progress.error ? ReasonName(progress.error->reason) : "ok");
  }

  void Wake() override { turn.Fire(); }
  void Take(gate::Passed passed) override { taken = Spell(passed.bundle.data); }
  void Forget() override { taken.clear(); }

  void Rotate() { azure.secrets["db"] = {"v2", 200}; }
  size_t Reads() const { return azure.Count("/secrets/db"); }

  std::optional<Pipeline> pipeline;
  Progress progress;
  std::string taken;
  std::vector<std::string> told;
  Trigger turn{loop, [this] {
                 progress = pipeline->Advance({}, input.find_vault());
                 if (!progress.deliverable) return;
                 for (const gate::Notice& notice : pipeline->Delivered()) told.emplace_back(notice.reason);
               }};
};

INSTANTIATE_TEST_SUITE_P(Each, Pipelines, testing::Values(Kind::kSecret, Kind::kFiles, Kind::kNowhere));

TEST_P(Pipelines, DeliverAndFollowARotationWithOneNotice) {
  Start();
  EXPECT_EQ(State(0s), "withheld ok");
  EXPECT_EQ(State(1s), "deliverable ok");
  EXPECT_EQ(taken, "DB=db@v1");
  EXPECT_TRUE(told.empty());
  Rotate();
  EXPECT_EQ(State(5min), "deliverable ok");
  EXPECT_EQ(taken, "DB=db@v2");
  EXPECT_EQ(told, std::vector<std::string>{"Rotated"});
  EXPECT_EQ(pipeline->history().versions->at(0).version, "v2");
}

TEST_P(Pipelines, AnOutageKeepsTheDataDeliverable) {
  Start();
  loop.Advance(1s);
  azure.Inject("a.test", Respond(503, ""));
  EXPECT_EQ(State(5min), "deliverable VaultUnreachable");
  EXPECT_EQ(taken, "DB=db@v1");
  azure.fault = nullptr;
  EXPECT_EQ(State(5min), "deliverable ok");
}

TEST_P(Pipelines, ARefusalDropsTheValuesButNotTheHistory) {
  Start();
  loop.Advance(1s);
  azure.Inject("a.test", FakeAzure::VaultError(403, "Forbidden", "ForbiddenByRbac"));
  EXPECT_EQ(State(5min), "withheld AccessDenied");
  EXPECT_EQ(taken, "");
  EXPECT_EQ(progress.error.value().facts().at("vault"), "a.test");
  EXPECT_EQ(pipeline->history().versions->at(0).version, "v1");
  azure.fault = nullptr;
  EXPECT_EQ(State(5min), "deliverable ok");
  EXPECT_EQ(taken, "DB=db@v1");
  EXPECT_TRUE(told.empty());
}

TEST_P(Pipelines, AMissingObjectLeavesTheOutputItsData) {
  Start();
  loop.Advance(1s);
  azure.secrets.clear();
  EXPECT_EQ(State(5min), "withheld ObjectNotFound");
  EXPECT_EQ(taken, "DB=db@v1");
}

TEST_P(Pipelines, LosingTheVaultReferenceDropsTheValuesAndStopsTheReads) {
  Start();
  loop.Advance(1s);
  input.vaults.clear();
  Wake();
  EXPECT_EQ(State(0s), "withheld VaultRefNotFound");
  EXPECT_EQ(taken, "");
  const size_t requests = azure.transport.requests.size();
  loop.Advance(1h);
  EXPECT_EQ(azure.transport.requests.size(), requests);
}

TEST_P(Pipelines, AFaultyRecipeStopsTheReadsAndKeepsTheData) {
  Start();
  loop.Advance(1s);
  auto spec = std::make_shared<api::SecretSpec>(*input.recipe.spec);
  spec->entries[0].object_type = api::ObjectType::kKey;
  spec->entries[0].property = "n";
  spec->entries[0].format = api::Format::kPem;
  Edit({spec});
  const size_t requests = azure.transport.requests.size();
  EXPECT_EQ(State(1h), "withheld InvalidSpec");
  EXPECT_EQ(azure.transport.requests.size(), requests);
  EXPECT_EQ(taken, "DB=db@v1");
}

TEST_P(Pipelines, AnEditRendersAgainWithoutAnotherRead) {
  Start();
  loop.Advance(1s);
  Edit(RecipeFor("PASSWORD"));
  EXPECT_EQ(State(1s), "deliverable ok");
  EXPECT_EQ(taken, "PASSWORD=db@v1");
  EXPECT_EQ(Reads(), 1U);
}

TEST_P(Pipelines, AnotherIdentityReadsForItself) {
  Start();
  loop.Advance(1s);
  input.vaults.begin()->second.source = FakeAzure::Source("a", "guess");
  azure.Inject("login.test", Respond(401, R"({"error": "invalid_client", "error_codes": [7000215]})"));
  Wake();
  EXPECT_EQ(State(1s), "withheld CredentialRejected");
  EXPECT_EQ(progress.error.value().cause(), "ClientSecretRejected");
  EXPECT_EQ(taken, "");
}

TEST_P(Pipelines, WhatIsReadOnceKeepsItsVersionThroughARestartUntilARefresh) {
  input.recipe = RecipeFor("DB", 0s);
  Start({}, true);
  loop.Advance(1s);
  Rotate();
  Start(History(pipeline->history()), true);
  loop.Advance(1h);
  EXPECT_EQ(taken, "DB=db@v1");
  pipeline->Refresh();
  Wake();
  loop.Advance(5s);
  EXPECT_EQ(taken, "DB=db@v2");
  EXPECT_FALSE(pipeline->history().refresh_owed);
}

TEST_P(Pipelines, RefusedVersionsGiveANewDestinationTheLastGoodOnes) {
  input.recipe.render = [](const api::Fetched& objects) -> Result<api::Bundle> {
    if (objects[0][0]->version == "v2") return InvalidValue("it is broken");
    return api::Bundle{{{"DB", objects[0][0]->value}}};
  };
  Start();
  loop.Advance(1s);
  Rotate();
  EXPECT_EQ(State(5min), "withheld InvalidValue");
  taken.clear();
  Start(History(pipeline->history()));
  EXPECT_EQ(State(5s), "deliverable InvalidValue");
  EXPECT_EQ(taken, "DB=db@v1");
}

TEST_P(Pipelines, ExistingFilesWaitForASecondRead) {
  Start();
  pipeline->SetExisting({{"DB", SecretBytes("db@v2")}}, true);
  EXPECT_EQ(State(500ms), "withheld ok");
  EXPECT_EQ(Reads(), 1U);
  Rotate();
  EXPECT_EQ(State(5s), "deliverable ok");
  EXPECT_EQ(taken, "DB=db@v2");
  EXPECT_TRUE(told.empty());
}

TEST_P(Pipelines, OnlyARecipeForASecretMustSuitItsType) {
  auto spec = std::make_shared<api::SecretSpec>(*input.recipe.spec);
  spec->target.type = "kubernetes.io/basic-auth";
  input.recipe = {spec};
  Start();
  EXPECT_EQ(State(1s), "deliverable ok");
  Edit({.spec = std::make_shared<api::SecretSpec>(*spec), .for_secret = true});
  EXPECT_EQ(State(1s), "withheld InvalidValue");
}

}  // namespace
}  // namespace kvsync::pipeline
