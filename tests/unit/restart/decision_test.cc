#include "restart/decision.h"

#include <gtest/gtest.h>

#include "base/encoding.h"
#include "base/yaml.h"
#include "restart/record.h"
#include "restart/secret_state.h"

namespace kvsync::restart {
namespace {

// The agent started at 100, and the workload, made at 10, was last edited at 200.
class DecisionTest : public testing::Test {
 protected:
  static SecretState Ours(StringMap digests, UnixSeconds written = 50, std::string version = "1") {
    return {SecretState::Kind::kOurs, std::move(version), std::move(digests), 20, written};
  }

  // Judges the next state of the Secret, and remembers what the pods hold.
  bool Rolls(const SecretState& secret) {
    decision = Decide(
        {workload, decision.held, [&](const std::string&) -> const SecretState& { return secret; }, 100});
    return !decision.changed.empty();
  }

  bool RollsAtFirstSight(const SecretState& secret) {
    decision = {};
    return Rolls(secret);
  }

  Workload workload{.resource_version = "500", .uses = {{"db", "a"}}, .created = 10, .edited = 200};
  Decision decision;
  const SecretState absent{};
  const SecretState foreign{SecretState::Kind::kForeign};
};

TEST_F(DecisionTest, OnlyAChangeOfAKeyInUseCounts) {
  EXPECT_FALSE(Rolls(Ours({{"a", "1"}, {"b", "1"}})));
  EXPECT_FALSE(Rolls(Ours({{"a", "1"}, {"b", "2"}}, 300)));
  EXPECT_TRUE(Rolls(Ours({{"a", "2"}}, 300)));
  EXPECT_EQ(decision.held, (StringMap{{"db/a", "1"}}));
  EXPECT_EQ(decision.after_rollout, (StringMap{{"db/a", "2"}}));
  EXPECT_FALSE(Rolls(Ours({{"a", "1"}}, 300)));
}

TEST_F(DecisionTest, ASecretThatReturnsCountsOnlyIfItsDataDiffers) {
  for (const Need need : {Need::kRequired, Need::kOptional, Need::kNamed}) {
    workload.uses[0].need = need;
    EXPECT_FALSE(RollsAtFirstSight(Ours({{"a", "1"}})));
    EXPECT_FALSE(Rolls(absent));
    EXPECT_EQ(decision.missing, need == Need::kRequired ? "db/a" : "");
    EXPECT_FALSE(Rolls(Ours({{"a", "1"}}, 300)));
    EXPECT_FALSE(Rolls(absent));
    EXPECT_TRUE(Rolls(Ours({{"a", "2"}}, 300)));
  }
}

TEST_F(DecisionTest, PodsThatWaitedForAKeyNeedNoRestartWhenItComes) {
  EXPECT_FALSE(Rolls(Ours({})));
  EXPECT_EQ(decision.missing, "");
  EXPECT_FALSE(Rolls(Ours({{"a", "1"}}, 300)));
}

TEST_F(DecisionTest, OptionalDataCountsWhenItComesOrIsRemoved) {
  workload.uses[0].need = Need::kOptional;
  EXPECT_FALSE(Rolls(absent));
  EXPECT_TRUE(Rolls(Ours({{"a", "1"}})));
  decision.held = decision.after_rollout;
  EXPECT_TRUE(Rolls(Ours({})));
}

TEST_F(DecisionTest, AdoptingAForeignSecretIsFirstSight) {
  workload.uses[0].need = Need::kOptional;
  EXPECT_FALSE(Rolls(absent));
  EXPECT_FALSE(Rolls(foreign));
  EXPECT_TRUE(StorableDigests(decision.held).empty());
  EXPECT_FALSE(Rolls(Ours({{"a", "1"}}, 300)));
}

TEST_F(DecisionTest, StartingToUseAKeyDoesNotHideAChangeOfAnother) {
  EXPECT_FALSE(Rolls(Ours({{"a", "1"}})));
  workload.uses.push_back({"db", "b"});
  EXPECT_FALSE(Rolls(Ours({{"a", "1"}, {"b", "1"}}, 199)));
  workload.uses.push_back({"db", "c"});
  EXPECT_TRUE(Rolls(Ours({{"a", "2"}, {"b", "1"}, {"c", "1"}}, 199)));
}

TEST_F(DecisionTest, ASecretThatChangedAfterTheEditCountsEvenAtFirstSight) {
  workload.created = 200;
  EXPECT_TRUE(RollsAtFirstSight(Ours({{"a", "1"}}, 201)));
  EXPECT_TRUE(RollsAtFirstSight(Ours({{"a", "1"}}, 200, "1000")));
  EXPECT_FALSE(RollsAtFirstSight(Ours({{"a", "1"}}, 200, "99")));
  EXPECT_FALSE(RollsAtFirstSight(Ours({{"a", "1"}}, 199)));
}

TEST_F(DecisionTest, AnOptInJustAfterAChangeBelongsToTheSameUpgrade) {
  EXPECT_TRUE(RollsAtFirstSight(Ours({{"a", "1"}}, 198)));
  EXPECT_FALSE(RollsAtFirstSight(Ours({{"a", "1"}}, 190)));
}

TEST_F(DecisionTest, WhatHappenedBeforeTheAgentStartedIsNoChangeAtFirstSight) {
  workload.edited = 10;
  EXPECT_FALSE(RollsAtFirstSight(Ours({{"a", "1"}}, 99)));
}

TEST_F(DecisionTest, ASecretCreatedAfterItsWorkloadCountsOnlyIfPodsStartWithoutIt) {
  SecretState created = Ours({{"a", "1"}}, 201);
  created.created = 201;
  EXPECT_FALSE(RollsAtFirstSight(created));
  workload.uses[0].need = Need::kOptional;
  EXPECT_TRUE(RollsAtFirstSight(created));
}

TEST_F(DecisionTest, ReloadersMatchAndIgnoreSelectSecretsButAreNoChangeThemselves) {
  workload.uses[0].only_if_matched = true;
  EXPECT_FALSE(Rolls(Ours({{"a", "1"}})));
  SecretState secret = Ours({{"a", "2"}}, 300);
  EXPECT_FALSE(Rolls(secret));
  secret.matched = true;
  EXPECT_FALSE(Rolls(secret));
  secret.digests["a"] = "3";
  EXPECT_TRUE(Rolls(secret));
  secret.ignored = true;
  EXPECT_FALSE(Rolls(secret));
}

TEST_F(DecisionTest, ATakeoverCountsIfItChangedAKeyInUse) {
  const auto rolls_after = [this](const char* changes) {
    EXPECT_FALSE(RollsAtFirstSight(foreign));
    SecretState secret = Ours({{"a", "1"}}, 300);
    secret.changes = api::KeyChanges::Parse(changes);
    return Rolls(secret);
  };
  EXPECT_TRUE(rolls_after(R"({"a":300})"));
  EXPECT_TRUE(rolls_after(R"({"*":300})"));
  EXPECT_FALSE(rolls_after(R"({"b":300})"));
  EXPECT_FALSE(rolls_after(R"({"+a":300})"));
  workload.uses[0].need = Need::kOptional;
  EXPECT_TRUE(rolls_after(R"({"+a":300})"));
}

TEST_F(DecisionTest, AChangeSinceTheTemplateCountsIfAPodIsOlder) {
  SecretState secret = Ours({{"a", "1"}}, 50);
  secret.changes = api::KeyChanges::Parse(R"({"a":50})");
  const auto judge = [&](std::optional<UnixSeconds> oldest_pod) {
    return Decide(
        {workload, {}, [&](const std::string&) -> const SecretState& { return secret; }, 100, oldest_pod});
  };
  EXPECT_TRUE(judge(std::nullopt).needs_oldest_pod);
  EXPECT_EQ(judge(49).changed, std::set<std::string>{"db"});
  EXPECT_TRUE(judge(51).changed.empty());
  workload.record = "made under a key that is lost";
  EXPECT_TRUE(judge(49).changed.empty());
  workload.record.clear();
  workload.template_set = {51};
  EXPECT_FALSE(judge(std::nullopt).needs_oldest_pod);
}

TEST_F(DecisionTest, OnlyAVariableThatCannotBeSetIsAnObstacle) {
  const auto obstacle = [this](const std::string& value) {
    const Value metadata = Value::Object({{"labels", Value::Object({{"kvsync.io/managed", "true"}})}});
    const Value data = Value::Object({{"a", Base64Encode(value)}, {"unused", "AA=="}});
    RollsAtFirstSight(
        ReadSecretState(Value::Object({{"metadata", metadata}, {"data", data}}), SecretBytes("key"), false));
    return decision.obstacle;
  };
  constexpr size_t kLongest = (size_t{128} << 10) - 3;
  EXPECT_EQ(obstacle(std::string(1, '\0')), "");
  workload.uses[0].as_env = true;
  EXPECT_EQ(obstacle("caf\xc3\xa9\n\t"), "");
  EXPECT_EQ(obstacle(std::string(kLongest, 'x')), "");
  EXPECT_TRUE(obstacle(std::string(1, '\0')).starts_with("the key a of Secret db has a NUL byte"));
  EXPECT_TRUE(obstacle("caf\xe9").starts_with("the key a of Secret db is not UTF-8"));
  EXPECT_TRUE(obstacle(std::string(kLongest + 1, 'x')).starts_with("the key a of Secret db is over 128 KiB"));
}

TEST_F(DecisionTest, AMountedResourceWaitsForTheNodesAndForItsOwnRecovery) {
  workload.uses = {{"KeyVaultSecret/files"}};
  const TimePoint now = TimePoint() + std::chrono::hours(1);
  const auto read = [](const char* status, const SecretState& before, TimePoint time) {
    return ReadMountedState(Value::Object({{"status", ParseYamlDocument(status).value()}}), before, time);
  };
  const SecretState first =
      read("{revision: r1, objects: [{version: a}, {version: b}, {version: c}]}", {}, {});
  EXPECT_FALSE(Rolls(first));
  EXPECT_FALSE(Rolls(read("{revision: r2, dataRevision: r1}", first, now)));
  EXPECT_TRUE(Rolls(read("{revision: r3, objects: [{version: a}, {version: d}, {version: e}]}", first, now)));
  EXPECT_EQ(decision.not_before, now + std::chrono::seconds(11));
  EXPECT_EQ(decision.obstacle, "");
  EXPECT_TRUE(Rolls(read("{revision: r3, conditions: [{type: Ready, reason: AccessDenied}]}", first, now)));
  EXPECT_EQ(decision.obstacle,
            "KeyVaultSecret/files, which they mount, fails with AccessDenied; see its status");
}

TEST(KeyChanges, TooManyKeysAllCountAsChanged) {
  api::KeyChanges changes;
  for (int i = 1; i <= 5000; ++i) changes.NoteAdded(std::to_string(i), i);
  EXPECT_EQ(changes.Format(), R"({"*":5000})");
}

TEST(DigestRecord, ReadsAsNoneUnderAnotherKeyOnAnotherWorkloadOrOnceEdited) {
  const SecretBytes key("key");
  std::string text = FormatRecord({7, 8, {{"db", "abc"}}}, key, "uid");
  EXPECT_EQ(ParseRecord(text, key, "uid").value_or(DigestRecord()).digests, (StringMap{{"db", "abc"}}));
  EXPECT_FALSE(ParseRecord(text, SecretBytes("other"), "uid"));
  EXPECT_FALSE(ParseRecord(text, key, "copy"));
  EXPECT_FALSE(ParseRecord(text.replace(text.find('8'), 1, "9"), key, "uid"));
  EXPECT_FALSE(ParseRecord("{", key, "uid"));
}

TEST(SecretState, EqualValuesElsewhereOrUnderAnotherKeyHaveOtherDigests) {
  std::set<std::string> digests;
  for (const auto& [ns, name, key] : std::vector<std::array<const char*, 3>>{
           {"a", "s", "k"}, {"b", "s", "k"}, {"a", "t", "k"}, {"a", "s", "l"}}) {
    const Value metadata = Value::Object(
        {{"namespace", ns}, {"name", name}, {"labels", Value::Object({{"kvsync.io/managed", "true"}})}});
    const Value secret =
        Value::Object({{"metadata", metadata}, {"data", Value::Object({{"x", "dg=="}, {"y", "dg=="}})}});
    for (const auto& [item, digest] : ReadSecretState(secret, SecretBytes(key), false).digests)
      digests.insert(digest);
  }
  EXPECT_EQ(digests.size(), 12U);
}

}  // namespace
}  // namespace kvsync::restart
