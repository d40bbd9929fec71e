#include "explain/explain.h"

#include "base/causes.h"
#include "kube/events.h"
#include "tests/support/results.h"
#include "tests/unit/explain/fixture.h"

namespace kvsync::explain {
namespace {

using test::Has;

class PodVolume : public FakeCluster {
 protected:
  PodVolume() { Put(kClass, "{metadata: {name: c, namespace: shop}, spec: {provider: azure}}"); }

  void AddEvent(const char* component, std::string_view reason, const std::string& message,
                const StringMap& annotations = {}) {
    const size_t version = stored.size();
    stored[fmt::format("/api/v1/namespaces/shop/events/{}", version)] = Value::Object(
        {{"metadata",
          Value::Object({{"resourceVersion", version}, {"annotations", Value::FromMap(annotations)}})},
         {"source", Value::Object({{"component", component}})},
         {"type", "Warning"},
         {"reason", reason},
         {"message", message}});
  }

  void AgentSays(std::string_view reason, const Error& error, const std::string& volume = "files") {
    StringMap annotations = kube::FailureAnnotations(error);
    annotations[kube::kVolumeAnnotation] = volume;
    AddEvent("kvsync", reason, error.message(), annotations);
  }

  void KubeletSays(const std::string& words) {
    AddEvent("kubelet", "FailedMount", R"(MountVolume.SetUp failed for volume "files" : )" + words);
  }

  Diagnosis Explained(std::string_view phase = "Pending", bool read_only = true) {
    const Value pod = ParseYamlDocument(fmt::format(R"(
metadata: {{name: web, namespace: shop, uid: u}}
spec:
  nodeName: node-1
  volumes:
  - {{name: files, csi: {{driver: csi.kvsync.io, readOnly: {}, volumeAttributes: {{secretProviderClass: c}}}}}}
status: {{phase: {}}})",
                                                    read_only, phase))
                          .value();
    return ExplainPod(cluster, pod).value().at(0);
  }

  static constexpr const char* kClass =
      "/apis/secrets-store.csi.x-k8s.io/v1/namespaces/shop/secretproviderclasses/c";
  const Error no_account = ErrorOf<causes::kServiceAccountMissing>("app", "shop");
};

TEST_F(PodVolume, TheAgentsEventStandsWhileTheKubeletPassesItsAnswerOn) {
  AgentSays("NotMounted", no_account);
  KubeletSays("rpc error: code = NotFound desc = any words at all");
  const Diagnosis found = Explained();
  EXPECT_EQ(found.reason, "CredentialNotFound");
  EXPECT_EQ(found.message, no_account.message());
  EXPECT_EQ(found.fixes.at(0).command, "kubectl create serviceaccount app -n shop");
}

TEST_F(PodVolume, ALaterFailureOfTheKubeletsOwnReplacesTheAgents) {
  for (const char* words : {"rpc error: code = Unavailable desc = connection error: no such file",
                            "rpc error: code = DeadlineExceeded desc = context deadline exceeded",
                            "driver name csi.kvsync.io not found in the list of registered CSI drivers"}) {
    AgentSays("NotMounted", no_account);
    KubeletSays(words);
    EXPECT_EQ(Explained().reason, "FailedMount") << words;
  }
}

TEST_F(PodVolume, AnAgentThatAnsweredIsNotSuspectedOfBeingDown) {
  KubeletSays("rpc error: code = InvalidArgument desc = any words at all");
  EXPECT_EQ(Explained().fixes.size(), 1U);
  KubeletSays("rpc error: code = Unavailable desc = connection error: no such file");
  EXPECT_TRUE(Has(Explained().fixes.at(0).advice, "is running"));
}

TEST_F(PodVolume, OnlyItsOwnEventsCount) {
  AgentSays("NotMounted", no_account, "other");
  EXPECT_EQ(Explained().reason, "Pending");
}

TEST_F(PodVolume, AFailedMountIsOverOnceThePodRunsButAFailedRotationIsNot) {
  AgentSays("NotMounted", no_account);
  EXPECT_EQ(Explained("Running").reason, "Mounted");
  AgentSays("TargetRejected", {Reason::kTargetRejected, Next::kRetry, "the disk is full"});
  EXPECT_EQ(Explained("Running").broken, Link::kVolume);
  AgentSays("ServedFromCache", {Reason::kVaultUnreachable, Next::kRetry, "no answer"});
  EXPECT_EQ(Explained("Running").reason, "VaultUnreachable");
}

TEST_F(PodVolume, ADeletedClassIsNoticedWithoutAnEventUnlessThePodHasEnded) {
  stored.erase(kClass);
  const Diagnosis found = Explained("Running");
  EXPECT_EQ(found.cause, causes::kResourceMissing.id);
  EXPECT_EQ(found.broken, Link::kResource);
  EXPECT_TRUE(Has(found.message, "SecretProviderClass c does not exist"));
  EXPECT_FALSE(Explained("Succeeded").broken);
}

TEST_F(PodVolume, OneThatIsNotReadOnlyIsToldSo) {
  KubeletSays("rpc error: code = InvalidArgument desc = any words at all");
  const Diagnosis found = Explained("Pending", false);
  EXPECT_EQ(found.reason, "InvalidSpec");
  ASSERT_EQ(found.fixes.size(), 1U);
  EXPECT_TRUE(Has(found.fixes[0].advice, "readOnly: true"));
  EXPECT_EQ(found.fixes[0].command, "kubectl edit WORKLOAD -n shop");
}

TEST_F(PodVolume, AFaultInItsAttributesIsToBeCorrectedInThePod) {
  AgentSays("NotMounted", ErrorOf<causes::kVolumeAttributeInvalid>("wrong"));
  EXPECT_EQ(Explained().fixes.at(0).advice, "Correct the field named, in the pod's template");
}

}  // namespace
}  // namespace kvsync::explain
