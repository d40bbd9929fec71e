#include "tests/unit/mount/node_fixture.h"

namespace kvsync::mount {
namespace {

class Identity : public Node {
 protected:
  // NMI gives each pod in `assigned` that token.
  void ServeNmi() {
    PutClass("usePodIdentity: 'true'");
    azure.fault = [this](const http::Request& request) -> std::optional<test::FakeTransport::Answer> {
      if (request.url != "http://127.0.0.1:2579/host/token/?resource=https%3A%2F%2Ftest") return std::nullopt;
      const auto token = assigned.find(request.headers.at("podns") + "/" + request.headers.at("podname"));
      if (token == assigned.end()) return Respond(403, "failed to refresh: Identity not found");
      return Respond(200, fmt::format(R"({{"token":{{"access_token":"{}","expires_on":"{}"}}}})",
                                      token->second, loop.WallNow() + 3600));
    };
  }

  void ShareVault(const std::string& auth, const std::string& allow) {
    Put(kube::kClusterKeyVault, {"", "shared"},
        fmt::format("spec: {{url: 'https://kva.test', auth: {{{}}}, allow: [{}]}}", auth, allow));
    Put(kube::kKeyVaultSecret, {"shop", "env"},
        "spec: {vaultRef: {kind: ClusterKeyVault, name: shared}, data: [{key: DB, objectName: db}]}");
  }

  void ServeMetadata() {
    azure.Inject("metadata.test", Respond(200, fmt::format(R"({{"access_token":"t","expires_on":"{}"}})",
                                                           loop.WallNow() + 86400)));
  }

  std::string LastSignIn() const {
    const auto& requests = azure.transport.requests;
    const auto found = std::find_if(requests.rbegin(), requests.rend(),
                                    [](const http::Request& request) { return request.method == "POST"; });
    return found == requests.rend() ? "" : std::string(found->body.Reveal());
  }

  StringMap assigned;
};

TEST_F(Identity, EverythingIsLookedUpInThePodsNamespaceAndErrorsSayWhere) {
  EXPECT_TRUE(Has(Mount(Request("a", "blog")),
                  "VaultRefNotFound: KeyVaultSecret env does not exist in namespace blog"));
  PutResource("", "", "blog");
  EXPECT_TRUE(Has(Mount(Request("a", "blog")), "KeyVault vault does not exist in namespace blog"));
  EXPECT_TRUE(Has(Mount(ClassRequest("a")), "SecretProviderClass class does not exist in namespace shop"));
  EXPECT_TRUE(azure.transport.requests.empty());
}

TEST_F(Identity, AttributesNameExactlyOneObjectOfTheOwnNamespace) {
  const auto said = [this](StringMap attributes) {
    outputs::VolumeRequest request = Request("a");
    request.attributes = std::move(attributes);
    return Mount(request);
  };
  EXPECT_TRUE(Has(said({}), "InvalidSpec: volumeAttributes: set exactly one of"));
  EXPECT_TRUE(Has(said({{"keyVaultSecret", "env"}, {"secretProviderClass", "class"}}), "set exactly one of"));
  EXPECT_TRUE(Has(said({{"keyVaultSecret", "env"}, {"clientID", "x"}}), "volumeAttributes.clientID"));
  for (const char* name : {"", "blog/env", "env,metadata.namespace=blog", ".."}) {
    EXPECT_TRUE(Has(said({{"keyVaultSecret", name}}), "in the pod's own namespace, shop"));
  }
  EXPECT_TRUE(Has(Mount(Request("a", "")), "podInfoOnMount"));
  for (const kube::Request& call : kube.calls) EXPECT_EQ(call.path, "/api/v1/namespaces/shop/events");
}

TEST_F(Identity, WorkloadIdentityExchangesThePodsOwnToken) {
  const outputs::VolumeRequest request = Request("a");
  ASSERT_EQ(Mount(request), "ok");
  EXPECT_TRUE(Has(LastSignIn(), request.account_tokens.at("api://t").Reveal()));
}

TEST_F(Identity, MissingIdsComeFromTheAccountsAnnotations) {
  PutVault("workloadIdentity: {serviceAccountName: app}");
  Put(kube::kServiceAccount, {"shop", "app"}, "");
  EXPECT_TRUE(Has(Mount(Request("a")), "no valid annotation azure.workload.identity/client-id"));
  Put(kube::kServiceAccount, {"shop", "app"}, "",
      "annotations: {azure.workload.identity/client-id: noted, azure.workload.identity/tenant-id: t}");
  ASSERT_EQ(Mount(Request("a")), "ok");
  EXPECT_TRUE(Has(LastSignIn(), "client_id=noted"));
}

TEST_F(Identity, NamingAnAccountGetsNothingFromAWarmCache) {
  ASSERT_EQ(Mount(Request("a")), "ok");
  EXPECT_TRUE(Has(Mount(Request("b", "shop", "other")), "NotAllowed: "));
  EXPECT_TRUE(Has(calls.back().said, "service account shop/app, but the pod runs as shop/other"));

  outputs::VolumeRequest request = Request("b");
  request.account_tokens.clear();
  EXPECT_TRUE(Has(Mount(request), "the kubelet sent none"));
  for (const SecretBytes& token :
       {SecretBytes("garbage"), TokenOf("shop", "other"), TokenOf("blog", "app")}) {
    request.account_tokens["api://t"] = token;
    EXPECT_TRUE(Has(Mount(request), "is not one of service account shop/app"));
  }
  request.account_tokens["api://t"] = TokenOf("shop", "app", -1);
  EXPECT_TRUE(Has(Mount(request), "has expired"));
  EXPECT_EQ(File("b"), "(none)");
}

TEST_F(Identity, AClusterVaultsAccountMustMatchInItsNamespaceToo) {
  ShareVault("workloadIdentity: {serviceAccountName: app, clientId: c, tenantId: t}", "{namespaces: [shop]}");
  EXPECT_TRUE(Has(Mount(Request("a")), "service account kvsync/app, but the pod runs as shop/app"));
  ShareVault("workloadIdentity: {serviceAccountName: app, namespace: shop, clientId: c, tenantId: t}",
             "{namespaces: [shop]}");
  EXPECT_EQ(Mount(Request("a")), "ok");
}

TEST_F(Identity, OtherAccountsWithTheSameClientIdSignInAndReadForThemselves) {
  PutClass("clientID: client");
  ASSERT_EQ(Mount(ClassRequest("a")), "ok");
  outputs::VolumeRequest other = Request("b", "shop", "other");
  other.attributes = ClassRequest("b").attributes;
  azure.Inject("login.test", Respond(400, R"({"error":"invalid_client","error_codes":[700213]})"));
  EXPECT_TRUE(Has(Mount(other), "system:serviceaccount:shop:other"));
  EXPECT_EQ(File("b"), "(none)");
}

TEST_F(Identity, ARenewalUsesTheTokenOfTheLatestRepublish) {
  outputs::VolumeRequest request = Request("a");
  request.account_tokens["api://t"] = TokenOf("shop", "app", 1200);
  ASSERT_EQ(Mount(request), "ok");
  loop.Advance(15min);
  request.account_tokens["api://t"] = TokenOf("shop", "app", 3600);
  ASSERT_EQ(Mount(request), "ok");
  loop.Advance(30min);
  EXPECT_EQ(azure.tokens_issued, 2);
  EXPECT_TRUE(Has(LastSignIn(), request.account_tokens.at("api://t").Reveal()));
  EXPECT_EQ(Events(), Words{});
}

TEST_F(Identity, AClientSecretComesOnlyFromTheVolumesOwnSecret) {
  PutVault("clientSecret: {clientId: c, tenantId: t, secretRef: {name: login, key: password}}");
  outputs::VolumeRequest request = Request("a");
  request.secret = {{"password", SecretBytes("one\n")}};
  ASSERT_EQ(Mount(request), "ok");
  EXPECT_TRUE(LastSignIn().ends_with("client_secret=one"));

  outputs::VolumeRequest bare = Request("b");
  EXPECT_TRUE(Has(Mount(bare), "NotAllowed: "));
  EXPECT_TRUE(Has(calls.back().said, "nodePublishSecretRef: {name: login}"));
  bare.secret = {{"other", SecretBytes("one")}};
  EXPECT_TRUE(Has(Mount(bare), "in namespace shop has no key password"));
  bare.secret = {{"password", SecretBytes("guess")}};
  azure.Inject("login.test", Respond(401, R"({"error":"invalid_client","error_codes":[7000215]})"));
  EXPECT_TRUE(Has(Mount(bare), "CredentialRejected: "));
  for (const kube::Request& call : kube.calls) EXPECT_FALSE(Has(call.path, "/secrets"));

  azure.fault = nullptr;
  request.secret = {{"password", SecretBytes("two")}};
  ASSERT_EQ(Mount(request), "ok");
  loop.Advance(1s);
  EXPECT_TRUE(LastSignIn().ends_with("client_secret=two"));
}

TEST_F(Identity, AClassTakesItsServicePrincipalFromTheVolumesSecret) {
  PutClass("");
  outputs::VolumeRequest request = ClassRequest("a");
  EXPECT_TRUE(Has(Mount(request), "in the pod's namespace, shop"));
  request.secret = {{"clientid", SecretBytes("id")}, {"clientsecret", SecretBytes("pw")}};
  ASSERT_EQ(Mount(request), "ok");
  EXPECT_TRUE(Has(LastSignIn(), "client_id=id&"));
  EXPECT_TRUE(LastSignIn().ends_with("client_secret=pw"));
}

TEST_F(Identity, TheNodesIdentityNeedsTheAdministratorsWord) {
  ServeMetadata();
  PutVault("managedIdentity: {}");
  PutClass("useVMManagedIdentity: 'true'");
  EXPECT_TRUE(Has(Mount(Request("a")), "nodeIdentity.allow"));
  EXPECT_TRUE(Has(Mount(ClassRequest("b")), "nodeIdentity.allow"));
  EXPECT_TRUE(azure.transport.requests.empty());
  policy.node_identities = {{{"shop"}, {"system"}}};
  EXPECT_EQ(Mount(Request("a")), "ok");
  EXPECT_EQ(Mount(ClassRequest("b")), "ok");

  outputs::VolumeRequest overriding = ClassRequest("c");
  overriding.attributes["userAssignedIdentityID"] = "another";
  EXPECT_TRUE(Has(Mount(overriding), "NotAllowed: "));
}

TEST_F(Identity, AllowRulesAndLabelsStopAndResumeRotation) {
  ServeMetadata();
  ShareVault("managedIdentity: {}", "{namespaceSelector: {matchLabels: {tier: gold}}}");
  Put(kube::kNamespace, {"", "shop"}, "", "labels: {tier: gold}");
  ASSERT_EQ(Mount(Request("a")), "ok");

  Put(kube::kNamespace, {"", "shop"}, "");
  Rotate();
  loop.Advance(5min);
  EXPECT_EQ(File("a"), "db@v1");
  EXPECT_EQ(Reads(), 1U);
  EXPECT_TRUE(Has(Mount(Request("b")), "does not admit namespace shop"));

  ShareVault("managedIdentity: {}", "{namespaces: [shop]}");
  loop.Advance(1s);
  EXPECT_EQ(File("a"), "db@v2");
  EXPECT_EQ(Events(),
            (Words{"a Warning NotAllowed", "b Warning NotMounted", "a Normal Rotated", "a Normal Synced"}));
}

TEST_F(Identity, PodIdentityIsOffUnlessAskedFor) {
  ServeNmi();
  Restart(false);
  EXPECT_TRUE(Has(Mount(ClassRequest("a")), "node.podIdentity"));
  EXPECT_TRUE(azure.transport.requests.empty());
}

TEST_F(Identity, APodIdentityThatComesLateIsNoticedWithinSeconds) {
  ServeNmi();
  const Call& call = Start(ClassRequest("a"));
  loop.Advance(20s);
  assigned["shop/a"] = "one";
  EXPECT_EQ(Await(call), "ok");
  EXPECT_LT(call.took, 23s);
  EXPECT_EQ(azure.transport.requests.back().bearer_token, SecretBytes("one"));
}

TEST_F(Identity, NmiIsAskedForEachPodAndOnlyEqualTokensShareValues) {
  ServeNmi();
  for (int i = 0; i < 30; ++i) {
    assigned[fmt::format("shop/{}", i)] = "one";
    Start(ClassRequest(std::to_string(i)));
  }
  loop.Advance(1s);
  EXPECT_EQ(backend.targets.size(), 30U);
  EXPECT_EQ(azure.Count("/host/token/"), 30U);
  EXPECT_EQ(Reads(), 1U);

  assigned["shop/b"] = "two";
  EXPECT_EQ(Mount(ClassRequest("b")), "ok");
  EXPECT_EQ(Reads(), 2U);
  EXPECT_TRUE(
      Has(Mount(ClassRequest("c")), "NMI has no token for pod shop/c (HTTP 403, Identity not found)"));
}

TEST_F(Identity, RotationFollowsNmisNewTokenAndEndsWithTheAssignment) {
  ServeNmi();
  assigned["shop/a"] = "one";
  ASSERT_EQ(Mount(ClassRequest("a")), "ok");
  assigned["shop/a"] = "two";
  loop.Advance(50min);
  EXPECT_EQ(azure.transport.requests.back().bearer_token, SecretBytes("two"));

  assigned.clear();
  loop.Advance(50min);
  Rotate();
  loop.Advance(5min);
  EXPECT_EQ(File("a"), "db@v1");
  EXPECT_EQ(Events(), Words{"a Warning IdentityNotReady"});
}

}  // namespace
}  // namespace kvsync::mount
