#include "explain/commands.h"

#include <gtest/gtest.h>

namespace kvsync::explain {
namespace {

std::string InProd(const std::string& command) {
  return AsInvoked(command, {"kubectl kvsync", {.context = "prod"}});
}

TEST(AsInvoked, EachProgramThatReachesTheClusterGetsTheFlags) {
  EXPECT_EQ(InProd("kvsync refresh kvs/a"), "kubectl kvsync --context prod refresh kvs/a");
  EXPECT_EQ(InProd("helm upgrade R C"), "helm --kube-context prod upgrade R C");
  EXPECT_EQ(InProd(R"(echo 'it'\''s' | kubectl create -f -)"),
            R"(echo 'it'\''s' | kubectl --context prod create -f -)");
  EXPECT_EQ(InProd(R"sh(kubectl logs "$(kubectl get pods)")sh"),
            R"sh(kubectl --context prod logs "$(kubectl --context prod get pods)")sh");
}

TEST(AsInvoked, OtherProgramsAndQuotedWordsStayAsTheyAre) {
  const std::string word = Quoted("' | kubectl $(kubectl \" | helm ");
  for (const std::string& command :
       {"az ad sp show --id " + word, "az x --query \"[?id=='$(az y " + word + ")']\"",
        std::string("curl kubectl helm kvsync")})
    EXPECT_EQ(InProd(command), command);
}

TEST(AsInvoked, TheCommandsThatAMessageOffersGetTheFlagsToo) {
  EXPECT_EQ(MessageAsInvoked("kvsync says use `kvsync refresh`, or run: kubectl delete secret a",
                             {.cluster = {.context = "c"}}),
            "kvsync says use `kvsync --context c refresh`, or run: kubectl --context c delete secret a");
}

TEST(AsInvoked, TheFlagsAreQuoted) {
  EXPECT_EQ(AsInvoked("kubectl get pods", {.cluster = {"/my files/config", "a;b"}}),
            "kubectl --kubeconfig '/my files/config' --context 'a;b' get pods");
}

}  // namespace
}  // namespace kvsync::explain
