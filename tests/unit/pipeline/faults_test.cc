#include "base/trigger.h"
#include "tests/unit/pipeline/fixture.h"

namespace kvsync::pipeline {
namespace {

using Answer = std::optional<test::FakeTransport::Answer>;

// Records each failure that differs from the one before, as a status write would.
class AllFaults : public PipelineFixture, public Output {
 protected:
  AllFaults() {
    azure.fault = [this](const http::Request& request) -> Answer {
      for (const auto& [part, answer] : answers) {
        if (request.url.find(part) != std::string::npos) return Answer(std::in_place, answer);
      }
      return std::nullopt;
    };
  }

  static api::SecretSpec Reading(std::initializer_list<const char*> names) {
    api::SecretSpec spec{.vault_ref = {.name = "vault"}};
    for (const char* name : names)
      spec.entries.push_back(
          {.index = static_cast<uint16_t>(spec.entries.size()), .key = name, .object_name = name});
    return spec;
  }

  void Run(api::SecretSpec spec, Duration time = 10min) {
    pipeline.SetRecipe({std::make_shared<api::SecretSpec>(std::move(spec))}, Kind::kSecret);
    Wake();
    loop.Advance(time);
  }

  // The fields of the only failure that has been told.
  std::string Fields() const {
    if (told.size() != 1) return fmt::format("{} failures", told.size());
    std::vector<std::string> fields;
    for (const Error& fault : told[0].Each()) fields.emplace_back(Split(fault.message(), ':')[0]);
    return Join(fields, ", ");
  }

  void Wake() override { turn.Fire(); }
  void Take(gate::Passed) override {}
  void Forget() override { ++forgotten; }

  std::map<std::string, test::FakeTransport::Answer> answers;  // by a part of the URL
  std::vector<Error> told;
  int forgotten = 0;
  Pipeline pipeline{cache, input.ns, *this};
  Trigger turn{loop, [this] {
                 const Progress progress = pipeline.Advance({}, input.find_vault());
                 if (progress.error && (told.empty() || told.back() != *progress.error))
                   told.push_back(*progress.error);
               }};
};

TEST_F(AllFaults, MissingAndDisabledObjectsAreToldOnceWithTheRefusalFirst) {
  answers["/secrets/off"] = FakeAzure::VaultError(403, "Forbidden", "SecretDisabled");
  Run(Reading({"one", "db", "off", "two"}));
  ASSERT_EQ(Fields(), "spec.data[2] (off), spec.data[0] (one), spec.data[3] (two)");
  EXPECT_EQ(told[0].reason, Reason::kObjectDisabled);
  EXPECT_EQ(told[0].facts().at("object"), "off");
}

TEST_F(AllFaults, AFindOfTooManySecretsDoesNotHideARefusal) {
  for (int i = 0; i <= 1000; ++i) azure.secrets[fmt::format("many-{}", i)] = {};
  answers["/secrets/off"] = FakeAzure::VaultError(403, "Forbidden", "SecretDisabled");
  api::SecretSpec spec = Reading({"off"});
  spec.entries.push_back({.kind = api::Entry::Kind::kFind,
                          .selector = std::make_shared<api::Selector>(api::Selector{"^many-"})});
  Run(spec, 1min);
  ASSERT_FALSE(told.empty());
  EXPECT_EQ(told.back().reason, Reason::kObjectDisabled);
  EXPECT_TRUE(Has(told.back().message(), "find matches more than"));
}

TEST_F(AllFaults, ARetryThatMeetsAnOutageChangesNothing) {
  Run(Reading({"one", "two"}), 10s);
  const size_t reads = azure.Count("/secrets/two");
  answers["/secrets/two"] = FakeAzure::VaultError(503, "ServiceUnavailable");
  loop.Advance(5min);
  EXPECT_GT(azure.Count("/secrets/two"), reads);
  answers.clear();
  loop.Advance(5min);
  EXPECT_EQ(Fields(), "spec.data[0] (one), spec.data[1] (two)");

  azure.secrets["two"] = {};
  loop.Advance(5min);
  ASSERT_EQ(told.size(), 2U);
  EXPECT_EQ(told[1], told[0].Each()[0]);
}

TEST_F(AllFaults, AFailureOfTheWholeVaultIsSaidOnce) {
  for (const http::Response& response :
       {FakeAzure::VaultError(403, "Forbidden", "ForbiddenByRbac"),
        FakeAzure::VaultError(403, "Forbidden", "ForbiddenByFirewall"), FakeAzure::VaultError(503, "Down")}) {
    answers["/secrets/"] = response;
    loop.Advance(10min);
    told.clear();
    Run(Reading({"one", "two", "db"}));
    EXPECT_EQ(Fields(), "spec.data[0] (one)");
  }
}

TEST_F(AllFaults, AReadThatHangsDelaysTheReportOnlyBrieflyAndForgettingNotAtAll) {
  answers["/secrets/off"] = FakeAzure::VaultError(403, "Forbidden", "SecretDisabled");
  answers["/secrets/db"] = {};
  Run(Reading({"off", "one", "db"}), 1s);
  EXPECT_GT(forgotten, 0);
  EXPECT_TRUE(told.empty());
  EXPECT_EQ(pipeline.Awaiting()->reason, Reason::kObjectDisabled);
  loop.Advance(Gathering::kLongestWait);
  EXPECT_EQ(Fields(), "spec.data[0] (off), spec.data[1] (one)");
}

TEST_F(AllFaults, EveryEntryThatCannotBeDecodedAndNoTemplateThatNeedsOne) {
  azure.secrets["api"] = {};
  api::SecretSpec spec = Reading({"db", "api"});
  for (api::Entry& entry : spec.entries) entry.decode = api::Decode::kHex;
  spec.target.templated = std::make_shared<api::Template>(
      api::Template{.parts = {{.path = "template", .key = "out", .text = "{{ .db }}"}}});
  Run(spec);
  ASSERT_EQ(Fields(), "spec.data[0], spec.data[1]");
  EXPECT_FALSE(Has(told[0].message(), "@v1"));
}

TEST_F(AllFaults, EveryTemplateThatFails) {
  api::SecretSpec spec = Reading({"db"});
  spec.target.templated = std::make_shared<api::Template>(
      api::Template{.parts = {{.path = "a", .key = "a", .text = "{{ .x }}"},
                              {.path = "b", .key = "b", .text = "{{ .db }}"},
                              {.path = "c", .key = "c", .text = "{{ .y }}"}}});
  Run(spec);
  EXPECT_EQ(Fields(), "a, c");
}

TEST_F(AllFaults, EveryCheckThatFails) {
  api::SecretSpec spec = Reading({"db"});
  spec.rotation = std::make_shared<api::Rotation>(api::Rotation{.checks = {{.key = "db", .min_length = 99},
                                                                           {.key = "db", .min_length = 1},
                                                                           {.key = "db", .format = "json"}}});
  Run(spec);
  EXPECT_EQ(Fields(), "spec.rotation.checks[0], spec.rotation.checks[2]");
}

TEST_F(AllFaults, ABadTemplateComesBeforeEveryObjectThatIsNotAllowed) {
  api::SecretSpec spec = Reading({"one", "db", "two"});
  spec.vault_ref = {true, "shared"};
  input.vaults.emplace(spec.vault_ref,
                       plan::Vault{FakeAzure::Source(), {{.namespaces = {"shop"}, .object_globs = {"db"}}}});
  spec.target.templated = std::make_shared<api::Template>(
      api::Template{.parts = {{.path = "template", .key = "out", .text = "{{"}}});
  Run(spec);
  ASSERT_EQ(Fields(), "template, spec.data[0], spec.data[2]");
  EXPECT_EQ(told[0].next, Next::kStop);
}

}  // namespace
}  // namespace kvsync::pipeline
