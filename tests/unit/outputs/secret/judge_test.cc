#include "outputs/secret/judge.h"

#include "base/json.h"
#include "kube/kinds.h"
#include "tests/support/results.h"

namespace kvsync::outputs {
namespace {

using Action = Verdict::Action;
using test::Has;
using test::Said;

class Judging : public testing::Test {
 protected:
  // A Secret; each text is a list of YAML members.
  static Value Live(std::string_view metadata, std::string_view rest) {
    return test::Yaml(
        fmt::format("{{metadata: {{namespace: ns, uid: s, resourceVersion: '7', {}}}, {}}}", metadata, rest));
  }

  static std::string Manages(std::string_view manager, std::string_view fields,
                             std::string_view how = "Apply") {
    return fmt::format("{{manager: {}, operation: {}, fieldsV1: {{{}}}}}", manager, how, fields);
  }

  Result<Verdict> Decide(const Value& live, std::vector<Peer> peers = {},
                         const std::string& owned_uid = "") const {
    const Desired desired{std::make_shared<api::SecretSpec>(api::SecretSpec{.target = target}),
                          {{"A", SecretBytes("new")}},
                          std::make_shared<api::Versions>()};
    return Judge({me, desired, live, std::move(peers), owned_uid});
  }

  const kube::Subject me{kube::kKeyVaultSecret, {"ns", "me"}, "my-uid"};
  const kube::Subject other{kube::kKeyVaultSecret, {"ns", "other"}, "other-uid"};
  const std::string marks =
      "labels: {kvsync.io/managed: 'true'}, annotations: {kvsync.io/owner: KeyVaultSecret/me, "
      "kvsync.io/versions: ''}, "
      "ownerReferences: [{uid: my-uid}]";
  api::Target target{.name = "app"};
};

TEST_F(Judging, ASecretThatMatchesIsNotWritten) {
  EXPECT_EQ(Decide(Live(marks, "type: Opaque, data: {A: bmV3}"))->action, Action::kNone);
}

TEST_F(Judging, EveryWriteCarriesTheVersionThatWasJudged) {
  EXPECT_EQ(Decide(Value())->body["metadata"]["resourceVersion"].text(), "1");
  EXPECT_EQ(Decide(Live(marks, "type: Opaque, data: {A: b2xk}"))->body["metadata"]["resourceVersion"].text(),
            "7");
}

TEST_F(Judging, RetainDropsTheOwnerReference) {
  target.retain = true;
  const Result<Verdict> verdict = Decide(Live(marks, "type: Opaque, data: {A: bmV3}"));
  EXPECT_EQ(verdict->action, Action::kApply);
  EXPECT_TRUE(verdict->body["metadata"]["ownerReferences"].IsNull());
}

TEST_F(Judging, AForeignSecretIsLeftAloneButOursStaysOursWithoutItsMarks) {
  const Value live = Live("name: app", "type: Opaque, data: {A: b2xk}");
  EXPECT_TRUE(Has(Said(Decide(live)), "TargetConflict: Secret app exists and belongs to something else"));
  EXPECT_EQ(Said(Decide(live, {}, "s")), "ok");
}

TEST_F(Judging, AdoptionReplacesDataAndOwnersInOneStep) {
  target.adopt = true;
  EXPECT_EQ(ToJson(Decide(Live("ownerReferences: [{uid: x}]", "type: Opaque, data: {B: b2xk}"))->body),
            R"({"metadata":{"resourceVersion":"7","ownerReferences":null},"data":{"A":"bmV3","B":null}})");
}

TEST_F(Judging, AdoptDoesNotTakeFromAResourceThatStillTargetsTheSecret) {
  target.adopt = true;
  const Value live = Live("annotations: {kvsync.io/owner: KeyVaultSecret/other}", "type: Opaque");
  EXPECT_TRUE(Has(Said(Decide(live, {{&other, api::Policy::kOwn}})), "is written by KeyVaultSecret/other"));
  EXPECT_EQ(Said(Decide(live)), "ok");
}

TEST_F(Judging, ADeletedSecretIsLeftToWhoeverHadIt) {
  EXPECT_TRUE(Has(Said(Decide(Value(), {{&other, api::Policy::kOwn, true}})), "is written by"));
  EXPECT_EQ(Said(Decide(Value(), {{&other, api::Policy::kOwn, false}})), "ok");
  target.policy = api::Policy::kMerge;
  const Desired same_key{.data = {{"A", {}}}};
  const Desired other_key{.data = {{"B", {}}}};
  EXPECT_TRUE(Has(Said(Decide(Value(), {{&other, api::Policy::kMerge, true, &same_key}})), "is written by"));
  EXPECT_EQ(Said(Decide(Value(), {{&other, api::Policy::kMerge, true, &other_key}})), "ok");
}

TEST_F(Judging, MergeRemovesOnlyKeysThatWereOursAlone) {
  target.policy = api::Policy::kMerge;
  const Value live = Live(fmt::format("managedFields: [{}, {}]",
                                      Manages(FieldManager(me), "'f:data': {'f:B': {}, 'f:C': {}}", "Update"),
                                      Manages("operator", "'f:data': {'f:C': {}, 'f:D': {}}")),
                          "type: Opaque, data: {B: eA==, C: eA==, D: eA==}");
  EXPECT_EQ(ToJson(Decide(live)->body["data"]), R"({"A":"bmV3","B":null})");
}

TEST_F(Judging, MergeDropsAKeyThatItSharesOnlyWithAToolThatItSucceeds) {
  target.policy = api::Policy::kMerge;
  for (const char* manager : {"externalsecrets.external-secrets.io/app", "azure-keyvault-controller"}) {
    const Value live =
        Live(fmt::format("managedFields: [{}, {}]", Manages(FieldManager(me), "'f:data': {'f:B': {}}"),
                         Manages(manager, "'f:data': {'f:B': {}, 'f:C': {}}", "Update")),
             "type: Opaque, data: {B: eA==, C: eA==}");
    EXPECT_EQ(ToJson(Decide(live)->body["data"]), R"({"A":"bmV3","B":null})");
  }
}

TEST_F(Judging, AfterARestoreTheRecordsTellWhoseAKeyIs) {
  target.policy = api::Policy::kMerge;
  const auto live = [](const kube::Subject& owner) {
    return Live(fmt::format("annotations: {{{}: A}}", KeysAnnotation(owner)),
                "type: Opaque, data: {A: b2xk}");
  };
  EXPECT_EQ(Said(Decide(live(me))), "ok");
  EXPECT_TRUE(Has(Said(Decide(live(other))), "has another writer's value for the key A"));
  target.adopt = true;
  EXPECT_TRUE(Has(Said(Decide(live(other), {{&other, api::Policy::kMerge}})), "gets its key A from"));
}

TEST_F(Judging, TheReferenceToAnEarlierResourceOfTheSameNameGoes) {
  const Value live = Live(
      "annotations: {kvsync.io/owner: KeyVaultSecret/me}, "
      "ownerReferences: [{kind: KeyVaultSecret, name: me, uid: earlier, controller: true}, {uid: x}]",
      "type: Opaque");
  EXPECT_EQ(ToJson(Decide(live)->body["metadata"]["ownerReferences"]), R"([{"uid":"x"}])");
}

TEST_F(Judging, MergersConflictOverAKeyOrADifferingLabel) {
  target.policy = api::Policy::kMerge;
  const std::vector<Peer> peers{{&other, api::Policy::kMerge}};
  const auto live = [this](const char* fields) {
    return Live(fmt::format("labels: {{team: a}}, managedFields: [{}]", Manages(FieldManager(other), fields)),
                "type: Opaque");
  };
  EXPECT_TRUE(
      Has(Said(Decide(live("'f:data': {'f:A': {}}"), peers)), "gets its key A from KeyVaultSecret/other"));
  const Value labelled = live("'f:metadata': {'f:labels': {'f:team': {}}}");
  target.labels = {{"team", "a"}};
  EXPECT_EQ(Said(Decide(labelled, peers)), "ok");
  target.labels = {{"team", "b"}};
  EXPECT_TRUE(Has(Said(Decide(labelled, peers)), "TargetConflict"));
}

TEST_F(Judging, WhatCannotChangeNamesTheCommandThatDeletesIt) {
  EXPECT_TRUE(Has(Said(Decide(Live(marks, "type: kubernetes.io/tls"))), "kubectl delete secret app -n ns"));
  target.immutable = true;
  EXPECT_TRUE(Has(Said(Decide(Live(marks, "type: Opaque, immutable: true, data: {A: b2xk}"))),
                  "kubectl delete secret"));
  EXPECT_EQ(Decide(Live(marks, "type: Opaque, immutable: true, data: {A: bmV3}"))->action, Action::kNone);
}

TEST_F(Judging, ClusterCredentialsAreNotMergedInto) {
  target.policy = api::Policy::kMerge;
  EXPECT_TRUE(Has(Said(Decide(Live("name: app", "type: bootstrap.kubernetes.io/token"))), "NotAllowed"));
}

TEST(FieldManager, LongNamesFitAndStayDistinct) {
  const auto of = [](char last) {
    return FieldManager({kube::kKeyVaultSecret, {"ns", std::string(252, 'a') + last}});
  };
  EXPECT_LE(of('x').size(), 128U);
  EXPECT_NE(of('x'), of('y'));
}

}  // namespace
}  // namespace kvsync::outputs
