#include "restart/workload.h"

#include <gtest/gtest.h>

#include "base/yaml.h"

namespace kvsync::restart {
namespace {

constexpr std::string_view kOptIn = "kvsync.io/restart-on-change: 'true'";
constexpr std::string_view kTwoSecrets =
    "containers: [{envFrom: [{secretRef: {name: db-a}}, {secretRef: {name: web}}]}]";

// Each use's id, then ? if optional, ! if only named, and ~ if it needs a match.
std::string Uses(std::string_view annotations, std::string_view pod, bool reloader) {
  const Value object =
      ParseYamlDocument(
          fmt::format("{{metadata: {{annotations: {{{}}}}}, spec: {{template: {{spec: {{{}}}}}}}}}",
                      annotations, pod))
          .value();
  std::string text;
  for (const Use& use : ReadUses(object, reloader)) {
    text += (text.empty() ? "" : " ") + use.Id();
    if (use.need != Need::kRequired) text += use.need == Need::kOptional ? "?" : "!";
    if (use.only_if_matched) text += "~";
  }
  return text;
}

TEST(Uses, ComeFromEnvEnvFromAndVolumesWithOnlyTheKeysInUse) {
  EXPECT_EQ(Uses(kOptIn, R"(
    initContainers: [{env: [{valueFrom: {secretKeyRef: {name: a, key: k, optional: true}}}]}],
    containers: [{env: [{name: X, value: x}, {valueFrom: {secretKeyRef: {name: a, key: k}}}],
                  envFrom: [{configMapRef: {name: map}}, {secretRef: {name: b, optional: true}}]}],
    imagePullSecrets: [{name: pull}],
    volumes: [{secret: {secretName: c}}, {secret: {secretName: d, items: [{key: one}, {key: two}]}},
              {projected: {sources: [{configMap: {name: map}}, {secret: {name: e, items: [{key: k}]}}]}}])",
                 false),
            "ConfigMap/map a/k b? c d/one d/two e/k");
}

TEST(Uses, NeedAnOptIn) {
  EXPECT_EQ(Uses("", kTwoSecrets, true), "");
  EXPECT_EQ(Uses("kvsync.io/restart-on-change: 'True '", kTwoSecrets, false), "db-a web");
  EXPECT_EQ(
      Uses("kvsync.io/restart-on-change: 'false', reloader.stakater.com/auto: 'true'", kTwoSecrets, true),
      "");
}

TEST(Uses, FollowReloadersAnnotationsOnlyWhenAskedTo) {
  const std::vector<std::pair<std::string_view, std::string_view>> cases{
      {"reloader.stakater.com/auto: 'true'", "db-a web"},
      {"reloader.stakater.com/auto: 'false'", ""},
      {"configmap.reloader.stakater.com/auto: 'true'", ""},
      {"secret.reloader.stakater.com/auto: 'true', secrets.exclude.reloader.stakater.com/reload: 'x, web'",
       "db-a"},
      {"secret.reloader.stakater.com/reload: 'web, unused,'", "unused! web"},
      {"secret.reloader.stakater.com/reload: 'db-.*,(,we.+x'", "db-a"},
      {"reloader.stakater.com/search: 'true', secret.reloader.stakater.com/reload: web", "db-a~ web"},
      {"reloader.stakater.com/auto: 'true', reloader.stakater.com/ignore: 'true'", ""},
  };
  for (const auto& [annotations, expected] : cases) {
    EXPECT_EQ(Uses(annotations, kTwoSecrets, true), expected) << annotations;
    EXPECT_EQ(Uses(annotations, kTwoSecrets, false), "") << annotations;
  }
}

Workload Read(const kube::Type& type, std::string_view metadata, std::string_view spec,
              std::string_view status) {
  const std::string text = fmt::format(
      "{{metadata: {{generation: 2, {}}}, status: {{{}}},"
      " spec: {{template: {{metadata: {{annotations: {{{}}}}}, spec: {{{}}}}}, {}}}}}",
      metadata, status, kOptIn, kTwoSecrets, spec);
  return ReadWorkload(type, ParseYamlDocument(text).value(), false).value_or(Workload());
}

TEST(Workload, ProgressFollowsEachKindsStatus) {
  struct Case {
    kube::Type type;
    std::string_view spec;
    std::string_view status;
    Progress expected;
  };
  const std::vector<Case> cases{
      {kDeployment, "replicas: 2", "replicas: 2, updatedReplicas: 2, availableReplicas: 2",
       Progress::kSettled},
      {kDeployment, "replicas: 2", "replicas: 3, updatedReplicas: 2, availableReplicas: 3",
       Progress::kRolling},
      {kDeployment, "replicas: 2", "replicas: 2, updatedReplicas: 2, availableReplicas: 1",
       Progress::kRolling},
      {kDeployment, "", "conditions: [{reason: ProgressDeadlineExceeded}]", Progress::kSettled},
      {kDeployment, "paused: true", "", Progress::kPassive},
      {kDeployment, "replicas: 0", "", Progress::kPassive},
      {kStatefulSet, "replicas: 3", "updatedReplicas: 2, readyReplicas: 3", Progress::kRolling},
      {kStatefulSet, "replicas: 3, updateStrategy: {rollingUpdate: {partition: 1}}",
       "updatedReplicas: 2, readyReplicas: 3", Progress::kSettled},
      {kStatefulSet, "updateStrategy: {type: OnDelete}", "", Progress::kPassive},
      {kDaemonSet, "", "desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 1",
       Progress::kRolling},
      {kDaemonSet, "", "desiredNumberScheduled: 0", Progress::kSettled},
  };
  for (const Case& each : cases) {
    EXPECT_EQ(Read(each.type, "", each.spec, fmt::format("observedGeneration: 2, {}", each.status)).progress,
              each.expected)
        << each.spec << " " << each.status;
  }
  EXPECT_EQ(Read(kDaemonSet, "", "", "observedGeneration: 1").progress, Progress::kRolling);
  EXPECT_EQ(Read(kDaemonSet, "", "", "").progress, Progress::kUnclaimed);
}

TEST(Workload, SelectorIsSpelledAsAQuery) {
  EXPECT_EQ(Read(kDeployment, "", R"(selector: {matchLabels: {a: b}, matchExpressions: [
                   {key: c, operator: NotIn, values: [d, e]}, {key: f, operator: DoesNotExist}]})",
                 "")
                .selector,
            "a=b,c notin (d,e),!f");
}

TEST(Workload, StatusScalingAndOurOwnWritesAreNotEdits) {
  EXPECT_EQ(Read(kDeployment, R"(managedFields: [
                   {manager: helm, time: '1970-01-01T00:00:10Z'},
                   {manager: autoscaler, subresource: scale, time: '1970-01-01T00:00:20Z'},
                   {manager: kvsync-restart, time: '1970-01-01T00:00:30Z'}])",
                 "", "")
                .edited,
            10);
}

}  // namespace
}  // namespace kvsync::restart
