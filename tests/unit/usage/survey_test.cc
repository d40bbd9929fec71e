#include "usage/survey.h"

#include "tests/support/results.h"

namespace kvsync::usage {
namespace {

using Trigger = api::PastDelivery::Trigger;

// The resource "env" first delivered db1 and api1 at 1000, and db2 at 2000.
class Usage : public testing::Test {
 protected:
  Usage() {
    const auto spec = std::make_shared<api::SecretSpec>(api::SecretSpec{
        .entries = {{.key = "DB", .object_name = "db"}, {.key = "API", .object_name = "api"}}});
    source = {.kind = "KeyVaultSecret", .name = {"shop", "env"}, .spec = spec, .secrets = {"env"}};
    Deliver(1000, Trigger::kFirst, 1);
    Deliver(2000, Trigger::kVault, 2);
  }

  void Deliver(UnixSeconds time, Trigger trigger, int version) {
    const api::Versions after{
        {.vault = "v", .name = "api", .version = "api1"},
        {.vault = "v", .name = "db", .version = fmt::format("db{}", version), .created = version}};
    api::PastDelivery delivery{.time = time, .trigger = trigger, .keys = std::vector<std::string>{"DB"}};
    api::ListChanges(&source.objects, std::make_shared<api::Versions>(after), delivery);
    source.history.insert(source.history.begin(), delivery);
    source.objects = after;
  }

  // `container` and `volume` are lists of YAML members.
  std::string Judge(UnixSeconds created, UnixSeconds started,
                    const std::string& container = "envFrom: [{secretRef: {name: env}}]",
                    const std::string& volume = "") const {
    std::vector<Source> all = others;
    all.push_back(source);
    Survey survey(all, query);
    survey.AddPod(
        test::Yaml(fmt::format("{{metadata: {{name: p, namespace: shop, creationTimestamp: '{}'}}, spec: "
                               "{{volumes: [{{name: v, {}}}], "
                               "containers: [{{name: c, volumeMounts: [{{name: v}}], {}}}]}}, "
                               "status: {{phase: Running, containerStatuses: [{{name: c, state: {{running: "
                               "{{startedAt: '{}'}}}}}}]}}}}",
                               FormatTimestamp(created), volume, container, FormatTimestamp(started))));
    for (const Row& row : survey.Rows()) {
      if (!row.pods.empty())
        return std::array{"current", "maybe", "older"}[static_cast<size_t>(row.pods.at("p"))];
    }
    return "unused";
  }

  Source source;
  std::vector<Source> others;
  Query query{"db"};
};

TEST_F(Usage, VariablesDateFromTheContainersStart) {
  EXPECT_EQ(Judge(1500, 1500), "older");
  EXPECT_EQ(Judge(1500, 2000), "maybe");
  EXPECT_EQ(Judge(1500, 2010), "current");
  EXPECT_EQ(Judge(2001, 2001), "current");
  query.object = "api";
  EXPECT_EQ(Judge(990, 1000), "current");
  EXPECT_EQ(Judge(900, 900), "maybe");
}

TEST_F(Usage, OnlyTheKeysInUseCount) {
  EXPECT_EQ(Judge(1500, 1500, "env: [{valueFrom: {secretKeyRef: {name: env, key: API}}}]"), "unused");
  source.history[0].keys.emplace();
  EXPECT_EQ(Judge(1500, 1500), "current");
}

TEST_F(Usage, FilesMayOrMayNotHaveBeenReadAgain) {
  EXPECT_EQ(Judge(1500, 1500, "", "secret: {secretName: env}"), "maybe");
  EXPECT_EQ(Judge(2001, 2001, "", "secret: {secretName: env}"), "current");
  const std::string launcher = "csi: {volumeAttributes: {keyVaultSecret: env, launcher: 'true'}}";
  EXPECT_EQ(Judge(1500, 1500, "", launcher), "older");
  EXPECT_EQ(Judge(2003, 2003, "", launcher), "maybe");
  EXPECT_EQ(Judge(2006, 2006, "", launcher), "current");
  EXPECT_EQ(Judge(3000, 3000, "",
                  "flexVolume: {driver: azure/kv, options: {keyvaultname: shop, tenantid: t, "
                  "keyvaultobjectnames: db, keyvaultobjecttypes: secret}}"),
            "maybe");
}

TEST_F(Usage, AfterARollbackOnlyThePodsFromBetweenDiffer) {
  Deliver(3000, Trigger::kRollback, 1);
  source.doubt = "it is not ready: RolledBack";
  EXPECT_EQ(Judge(1500, 1500), "maybe");
  query.version = "db1";
  EXPECT_EQ(Judge(1500, 1500), "current");
  EXPECT_EQ(Judge(2500, 2500), "older");
}

TEST_F(Usage, AResourceThatMayBeBehindNeedsAnotherToVouchForIt) {
  source.doubt = "it is suspended";
  EXPECT_EQ(Judge(3000, 3000), "maybe");
  others.push_back({.kind = "KeyVaultSecret", .name = {"shop", "other"}, .objects = source.objects});
  EXPECT_EQ(Judge(3000, 3000), "current");
  others[0].objects[1] = {.vault = "v", .name = "db", .version = "db3", .created = 3};
  EXPECT_EQ(Judge(3000, 3000), "older");
}

TEST_F(Usage, AVersionThatNoResourceHasYetMakesAllOlder) {
  query.version = "db3";
  EXPECT_EQ(Judge(3000, 3000), "older");
}

TEST_F(Usage, WithNoPodTheResourceItselfMustHaveTheVersionAndBePastItsTrial) {
  const auto may_need_older = [this] { return Survey({source}, query).Rows().at(0).may_need_older; };
  query.version = "db3";
  EXPECT_TRUE(may_need_older());
  query.version = "db2";
  EXPECT_FALSE(may_need_older());
  source.on_trial = true;
  EXPECT_TRUE(may_need_older());
}

TEST_F(Usage, APodFromBeforeTheHistoryMayBeOlder) {
  source.history.pop_back();
  query.object = "api";
  EXPECT_EQ(Judge(1500, 1500), "maybe");
}

}  // namespace
}  // namespace kvsync::usage
