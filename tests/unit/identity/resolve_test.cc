#include "identity/resolve.h"
#include "identity/credentials.h"
#include "plan/make_plan.h"
#include "tests/support/results.h"

namespace kvsync::plan {
namespace {

using test::Has;
using test::Said;

class Sources : public testing::Test {
 protected:
  Sources() { policy.clouds.push_back(std::make_shared<api::Cloud>(BuiltInClouds().front())); }

  void Store(const std::string& path, const std::string& content) {
    const size_t slash = path.find('/');
    referents.secrets[{path.substr(0, slash), path.substr(slash + 1)}] = {{"k", SecretBytes(content)}};
  }

  Result<std::shared_ptr<const api::Source>> Resolve(const api::Auth& auth, const std::string& ns,
                                                     const std::string& host = "a.vault.azure.net") {
    const Result<api::VaultSpec> spec = identity::Admit({.host = host, .auth = auth}, ns, policy);
    KVSYNC_TRY(spec);
    return identity::ResolveSource(*spec, referents, policy);
  }

  static api::Auth ClientSecret(const std::string& ns = "") {
    return {.credential = &identity::ClientSecret(),
            .tenant_id = "t",
            .client_id = "c",
            .secret_ref = api::Reference{ns, "sp", "k"}};
  }

  Policy policy{.own_namespace = "kvsync"};
  identity::Referents referents;
};

TEST_F(Sources, ANamespacedVaultReadsOnlyItsOwnNamespace) {
  Store("other/sp", "theirs");
  Store("default/sp", "theirs");
  EXPECT_TRUE(Has(Said(Resolve(ClientSecret("other"), "shop")),
                  "CredentialNotFound: Secret sp does not exist in namespace shop"));
}

TEST_F(Sources, AClusterVaultReadsTheStatedNamespaceOrTheControllers) {
  Store("other/sp", "stated");
  Store("kvsync/sp", "own");
  EXPECT_EQ(Resolve(ClientSecret("other"), "").value()->identity.secret.Reveal(), "stated");
  EXPECT_EQ(Resolve(ClientSecret(), "").value()->identity.secret.Reveal(), "own");
}

TEST_F(Sources, TheProofIsTheCredentialNotTheClientId) {
  Store("a/sp", "right");
  Store("b/sp", "\xEF\xBB\xBFright\r\n");
  Store("c/sp", "guess");
  EXPECT_EQ(Resolve(ClientSecret(), "a").value()->proof, Resolve(ClientSecret(), "b").value()->proof);
  EXPECT_NE(Resolve(ClientSecret(), "a").value()->proof, Resolve(ClientSecret(), "c").value()->proof);
}

TEST_F(Sources, AccountsOfOneNameInTwoNamespacesAreTwoIdentities) {
  referents.service_account = test::Yaml("metadata: {annotations: {azure.workload.identity/client-id: c}}");
  const api::Auth auth{.credential = &identity::WorkloadIdentity(),
                       .service_account = api::Reference{"", "app"}};
  EXPECT_TRUE(Has(Said(Resolve(auth, "a")), "azure.workload.identity/tenant-id"));
  policy.default_tenant_id = "t";
  EXPECT_NE(Resolve(auth, "a").value()->proof, Resolve(auth, "b").value()->proof);
}

TEST_F(Sources, AnIdFromASecretIsNeverShown) {
  Store("a/sp", "secret");
  Store("a/other", "hunter2");
  api::Auth auth = ClientSecret();
  auth.client_id_ref = api::Reference{"", "other", "k"};
  const auto source = Resolve(auth, "a").value();
  EXPECT_EQ(source->identity.client_id, "hunter2");
  EXPECT_FALSE(Has(source->identity.description, "hunter2"));
  const Error blamed = source->identity.Blame(InvalidValue("refused").value());
  EXPECT_EQ(blamed.facts(), (Facts{{"identity", "the client named by clientIdRef"}, {"client", "c"}}));
}

TEST_F(Sources, ThoseWhoNameACredentialDifferentlyShareNoErrors) {
  Store("a/sp", "secret");
  Store("a/id", "c");
  api::Auth hidden = ClientSecret();
  hidden.client_id = "";
  hidden.client_id_ref = api::Reference{"", "id", "k"};
  EXPECT_NE(Resolve(hidden, "a").value()->proof, Resolve(ClientSecret(), "a").value()->proof);
}

TEST_F(Sources, OnlyOneLabelBeforeAConfiguredSuffixIsAVault) {
  Store("a/sp", "secret");
  for (const char* host : {"vault.azure.net", "avault.azure.net", "a.xvault.azure.net", "a.b.vault.azure.net",
                           "a.vault.azure.net.example", "a.vault.azure.cn", "localhost"}) {
    EXPECT_TRUE(Has(Said(Resolve(ClientSecret(), "a", host)), "NotAllowed")) << host;
  }
}

TEST_F(Sources, NodeIdentitiesNeedARuleForBothNamespaceAndClient) {
  const api::Auth assigned{.credential = &identity::ManagedIdentity(), .client_id = "ABC"};
  policy.node_identities = {{{"shop-*"}, {"abc"}}, {{"ops"}, {"agent"}}};
  EXPECT_EQ(Said(Resolve(assigned, "shop-1")), "ok");
  EXPECT_EQ(Said(Resolve(assigned, "")), "ok");
  EXPECT_EQ(Said(Resolve({.credential = &identity::Agent()}, "ops")), "ok");
  EXPECT_TRUE(Has(Said(Resolve(assigned, "ops")), "NotAllowed"));
  EXPECT_TRUE(Has(Said(Resolve({.credential = &identity::Agent()}, "shop-1")), "NotAllowed"));
  EXPECT_TRUE(
      Has(Said(Resolve({.credential = &identity::ManagedIdentity()}, "shop-1")), "clientIds: [system]"));
  EXPECT_TRUE(Has(Said(Resolve({.credential = &identity::ManagedIdentity(), .client_id = "agent"}, "ops")),
                  "NotAllowed"));
}

Result<api::Plan> PlanShared(const Vault& vault, const std::string& ns, const std::string& object) {
  const auto spec = std::make_shared<api::SecretSpec>(
      api::SecretSpec{.vault_ref = {true, "shared"}, .entries = {{.object_name = object}}});
  const StringMap labels{{"name", ns}};
  return *MakePlan(spec, {ns, labels}, [&](const api::VaultRef&) { return &vault; });
}

TEST(MakePlan, ANamespaceGetsWhatItsOwnRulesGrant) {
  const Vault vault{std::make_shared<const api::Source>(),
                    {{.namespaces = {"shop"}, .object_globs = {"shop-*"}},
                     {.selector = api::LabelSelector{{{"name", {"shop"}}}}, .object_globs = {"common"}},
                     {.namespaces = {"ops"}}}};
  EXPECT_EQ(Said(PlanShared(vault, "shop", "SHOP-db")), "ok");
  EXPECT_EQ(Said(PlanShared(vault, "shop", "common")), "ok");
  EXPECT_EQ(Said(PlanShared(vault, "ops", "anything")), "ok");
  EXPECT_TRUE(Has(Said(PlanShared(vault, "shop", "common-2")), "NotAllowed"));
  EXPECT_TRUE(Has(Said(PlanShared(vault, "other", "common")), "does not admit namespace other"));
}

TEST(MakePlan, OutsidersLearnNothingOfTheCredential) {
  const Vault vault{InvalidSpec("details"), {{.namespaces = {"ops"}}}};
  EXPECT_FALSE(Has(Said(PlanShared(vault, "shop", "a")), "details"));
  const Result<api::Plan> admitted = PlanShared(vault, "ops", "a");
  EXPECT_TRUE(Has(Said(admitted), "ClusterKeyVault shared: details"));
  EXPECT_EQ(admitted.error().next, Next::kWait);
}

}  // namespace
}  // namespace kvsync::plan
