#include <set>

#include "base/subprocess.h"
#include "explain/report.h"
#include "kube/kinds.h"
#include "tests/support/results.h"
#include "tests/unit/explain/fixture.h"

namespace kvsync {
extern const std::string_view kAdviceTable;
}

namespace kvsync::explain {
namespace {

using test::Has;

class Advice : public FakeCluster {
 protected:
  Diagnosis For(const std::string& reason, const std::string& cause, const StringMap& facts = {}) {
    Report report{reason, "words that nothing reads", cause, Value::FromMap(facts)};
    return Diagnose(cluster,
                    std::move(report).About(cluster, kube::kKeyVaultSecret, {"shop", "env"}, stored[kEnv]));
  }
};

struct Case {
  std::string reason;
  std::string cause;  // empty if it is the reason
  StringMap facts;
  std::string link;
  Lines commands;  // a part of each
};

std::vector<Case> Cases() {
  const std::string edit = "kubectl edit keyvaultsecret.kvsync.io env -n shop";
  const std::string edit_vault = "kubectl edit keyvault.kvsync.io vault -n shop";
  const std::string edit_pod = "kubectl edit WORKLOAD -n shop";
  const std::string log = "kubectl logs";
  const std::string show = "az ad sp show --id c";
  const std::string tenant = "--name prod --query properties.tenantId";
  const StringMap secret{{"secret", "s"}, {"secretNamespace", "n"}, {"key", "k"}};
  const StringMap db{{"objectType", "secret"}, {"object", "db"}};
  const StringMap pinned{{"objectType", "key"}, {"object", "db"}, {"version", "1"}};
  const StringMap sign_in{{"authority", "https://login.example:8443"}};
  const StringMap claims{
      {"issuer", "https://i/"}, {"subject", "system:serviceaccount:shop:app"}, {"audience", "a"}};
  const std::string discovery = "curl -fsS https://i/.well-known/openid-configuration";
  return {
      {"InvalidSpec", "", {}, "resource", {edit}},
      {"NotAllowed", "WriteNotGranted", db, "vault reference", {R"("objectGlobs":["db"],"write":true)"}},
      {"NotAllowed",
       "VaultMoved",
       {{"vault", "v"}, {"vaultKind", "KeyVault"}},
       "vault reference",
       {"kvsync refresh", edit_vault}},
      {"NotAllowed", "NodeIdentityReadOnly", {}, "identity", {edit_vault, "helm get values", "helm upgrade"}},
      {"AccessDenied",
       "RoleMissing",
       {{"role", "Key Vault Certificates Officer"}},
       "permission",
       {"Certificates Officer", "--certificate-permissions get list import update"}},
      {"ObjectNotFound", "NotGeneratedYet", db, "object", {"kvsync explain kvs/env"}},
      {"ObjectNotFound", "GeneratedObjectGone", db, "object", {"secret recover", "secret set", edit}},
      {"ObjectNotFound", "GeneratedAnew", db, "object", {"secret set"}},
      {"ObjectNotFound", "NameSoftDeleted", db, "object", {"secret recover", edit}},
      {"InvalidValue",
       "SourceMissing",
       {{"sourceKind", "Secret"}},
       "resource",
       {"kubectl get secret -n shop", edit}},
      {"InvalidValue", "ValueUnfit", {{"source", "app"}}, "resource", {"kubectl describe secret app", edit}},
      {"TargetConflict", "ObjectNotAdopted", db, "object", {"--query tags", "adopt", edit}},
      {"TargetConflict", "ObjectTakenOver", db, "object", {"--query tags", "kvsync refresh", edit}},
      {"TargetConflict", "ObjectUnmarked", db, "object", {"--query tags", edit}},
      {"TargetConflict", "NameTaken", db, "object", {edit}},
      {"TargetConflict", "PushLoop", db, "object", {edit}},
      {"InvalidSpec", "", {{"vaultKind", "KeyVault"}}, "vault reference", {edit_vault}},
      {"InvalidSpec", "VolumeAttributeInvalid", {}, "resource", {edit_pod}},
      {"InvalidSpec", "SuspendedSpecUnknown", {}, "resource", {edit, "kvsync resume kvs/env -n shop"}},
      {"VaultRefNotFound", "", {}, "vault reference", {log}},
      {"VaultRefNotFound", "ResourceMissing", {}, "resource", {"apply -n shop -f FILE", edit_pod}},
      {"VaultRefNotFound", "KeyVaultMissing", {{"vaultName", "vault"}}, "vault reference", {"apply -n shop"}},
      {"VaultRefNotFound", "ClusterKeyVaultMissing", {{"vaultName", "v"}}, "vault reference", {"apply -f"}},
      {"VaultRefNotFound",
       "StoreMissing",
       {{"vaultKind", "SecretStore"}, {"vaultName", "v"}},
       "vault reference",
       {"apply -n shop"}},
      {"NotAllowed", "", {}, "identity", {edit_vault}},
      {"NotAllowed", "StoreDoesNotAdmit", {}, "vault reference", {edit_vault}},
      {"NotAllowed", "NamespaceNotAdmitted", {}, "vault reference", {R"("namespaces":["shop"])"}},
      {"NotAllowed", "ObjectNotGranted", {}, "vault reference", {"/spec/allow"}},
      {"NotAllowed", "GrantWithdrawn", {}, "vault reference", {"/spec/allow"}},
      {"NotAllowed",
       "UnknownCloud",
       {},
       "vault reference",
       {edit_vault, "helm get values", "-f VALUES_FILE"}},
      {"NotAllowed",
       "NodeIdentityNotAllowed",
       {},
       "identity",
       {edit_vault, "helm get values", "-f VALUES_FILE"}},
      {"NotAllowed", "PodIdentityOff", {}, "identity", {edit_vault, "--set node.podIdentity=true"}},
      {"NotAllowed", "OtherServiceAccount", {{"account", "a"}}, "identity", {"WORKLOAD a -n shop"}},
      {"NotAllowed", "PublishSecretNeeded", secret, "identity", {edit_pod}},
      {"NotAllowed", "SecretGrantsAccess", {}, "Secret", {edit}},
      {"CredentialNotFound", "", {}, "identity", {edit_vault}},
      {"CredentialNotFound", "SecretMissing", secret, "identity", {"generic s -n n --from-file=k=FILE"}},
      {"CredentialNotFound", "SecretKeyMissing", secret, "identity", {"| kubectl patch secret s -n n"}},
      {"CredentialNotFound",
       "ServiceAccountMissing",
       {{"account", "a"}, {"accountNamespace", "n"}},
       "identity",
       {"create serviceaccount a -n n"}},
      {"CredentialNotFound",
       "AnnotationMissing",
       {{"account", "a"}, {"accountNamespace", "n"}, {"annotation", "x/id"}, {"idField", "clientId"}},
       "identity",
       {"a -n n --overwrite x/id=CLIENT_ID"}},
      {"CredentialNotFound", "VolumeCredentialMissing", {}, "identity", {edit_pod}},
      {"CredentialNotFound", "TenantMissing", {}, "identity", {edit_vault, "config.azure.tenantId"}},
      {"CredentialRejected", "", {}, "token", {show, tenant}},
      {"CredentialRejected", "SignInRefused", {}, "token", {show, tenant}},
      {"CredentialRejected", "OtherTenant", {{"vaultTenant", "t2"}}, "token", {edit_vault, show, tenant}},
      {"CredentialRejected",
       "ClientSecretRejected",
       {},
       "token",
       {"reset --id c", "login -n shop --from-file=password"}},
      {"CredentialRejected", "CertificateRejected", {}, "token", {"--id c --append --cert @PEM_FILE"}},
      {"CredentialRejected", "ApplicationDisabled", {}, "token", {"--id c --set accountEnabled=true"}},
      {"CredentialRejected", "ServicePrincipalMissing", {}, "token", {"az ad sp create --id c"}},
      {"IdentityNotReady", "", {}, "token", {log}},
      {"IdentityNotReady",
       "FederatedCredentialMissing",
       claims,
       "token",
       {"az identity list", "--name kvsync-shop-app-", R"("audiences":["a"])"}},
      {"IdentityNotReady", "IssuerUnreachable", claims, "token", {discovery, "--enable-oidc-issuer"}},
      {"IdentityNotReady", "IssuerKeyUnknown", claims, "token", {"/openid/v1/jwks", discovery}},
      {"IdentityNotReady",
       "SubjectCaseDiffers",
       claims,
       "token",
       {"az identity list", "credential list", "--subject system:serviceaccount:shop:app"}},
      {"IdentityNotReady",
       "IdentityBindingRefused",
       claims,
       "token",
       {"binding list", "binding create", R"("resources":["c"])"}},
      {"IdentityNotReady", "TokenProxyUnreachable", {}, "token", {"binding list", "binding create"}},
      {"IdentityNotReady",
       "MetadataUnreachable",
       {},
       "token",
       {"podLinkLocalAccess", "networkpolicies", edit_vault}},
      {"IdentityNotReady", "IdentityNotOnNode", {}, "token", {"az identity list", "az vmss identity assign"}},
      {"IdentityNotReady", "NmiRefused", {}, "token", {"azureidentitybindings"}},
      {"IdentityNotReady", "NmiSilent", {}, "token", {"azureidentitybindings"}},
      {"IdentityNotReady", "NmiUnreachable", {}, "token", {"azureidentitybindings"}},
      {"AccessDenied", "", {}, "permission", {"--role 'Key Vault Secrets User'", "--secret-permissions"}},
      {"AccessDenied", "RoleMissing", {{"code", "ForbiddenByRbac"}}, "permission", {"--assignee c"}},
      {"AccessDenied",
       "RoleMissing",
       {{"code", "AccessDenied"}, {"role", "Key Vault Reader"}},
       "permission",
       {"--spn c --key-permissions"}},
      {"FirewallBlocked", "", {}, "network", {"network-rule add --name prod", "vaultcore.azure.net"}},
      {"FirewallBlocked",
       "PublicAccessOff",
       {{"vault", "v.vault.azure.cn"}},
       "network",
       {"nslookup", "private-endpoint-connection list", "privatelink.vaultcore.azure.cn"}},
      {"FirewallBlocked", "AddressNotAllowed", {}, "network", {"network-rule add", "NxDomainRedirect"}},
      {"FirewallBlocked", "OutsidePerimeter", {}, "network", {"perimeter list", "access-rule create"}},
      {"ObjectDisabled", "CertificatePending", db, "object", {"pending show --vault-name prod --name db"}},
      {"Throttled", "", {}, "network", {R"("refreshInterval":"5m")", "ServiceApiHit"}},
      {"Throttled", "", sign_in, "token", {"refreshInterval"}},
      {"VaultUnreachable",
       "",
       {},
       "network",
       {"nslookup prod.vault.azure.net", "networkpolicies", "vaultUri"}},
      {"VaultUnreachable", "", sign_in, "token", {"nslookup login.example", "networkpolicies"}},
      {"VaultUnreachable", "SignInSilent", sign_in, "token", {"nslookup HOST", "networkpolicies"}},
      {"VaultUnreachable",
       "ProxyUnusable",
       {{"variable", "HTTPS_PROXY"}},
       "network",
       {"helm get values", "helm upgrade"}},
      {"VaultUnreachable", "UnknownAuthority", {}, "network", {"caBundle=PEM_FILE"}},
      {"ObjectNotFound",
       "",
       db,
       "object",
       {edit, "secret recover", "set --vault-name prod --name db --file"}},
      {"ObjectNotFound", "", pinned, "object", {edit, "key list-versions"}},
      {"ObjectNotFound", "NoPreviousVersion", db, "object", {edit}},
      {"ObjectDisabled", "", db, "object", {"env -n shop", "--name db --enabled true"}},
      {"ObjectDisabled", "NoActiveVersion", db, "object", {"secret set", "list-versions"}},
      {"ObjectDisabled", "VersionTooNew", db, "object", {edit}},
      {"ObjectDisabled",
       "HeldVersionGone",
       db,
       "object",
       {"kvsync refresh kvs/env -n shop", "list-versions"}},
      {"CheckFailed", "", {}, "object", {"secret set --vault-name prod", edit}},
      {"RolledBack",
       "",
       {},
       "object",
       {"kvsync history kvs/env -n shop", "--version BAD_VERSION --enabled false", "secret set --vault-name",
        "kvsync refresh"}},
      {"RolloutFailed", "", {}, "object", {"kvsync history", "secret set", "kvsync rollback", edit}},
      {"ObjectDisabled", "", pinned, "object", {"env -n shop", "--name db --version 1 --enabled true"}},
      {"InvalidValue",
       "TemplateMissing",
       {{"sourceKind", "ConfigMap"}, {"source", "s"}, {"key", "k"}},
       "resource",
       {"edit configmap s -n shop", edit}},
      {"InvalidValue", "", pinned, "object", {edit, "az keyvault key create"}},
      {"InvalidValue", "", {}, "object", {edit, "secret list --vault-name prod"}},
      {"TargetConflict", "", {{"target", "t"}}, "Secret", {"get secret t -n shop", edit}},
      {"TargetConflict", "SecretNotAdopted", {{"target", "t"}}, "Secret", {"get secret t", "adopt", "Merge"}},
      {"TargetConflict", "SecretUnchangeable", {{"target", "t"}}, "Secret", {"delete secret t -n shop"}},
      {"TargetRejected", "", {}, "Secret", {log}},
      {"TargetRejected", "", {{"quota", "q"}}, "Secret", {"edit resourcequota q -n shop"}},
      {"TargetRejected", "", {{"policy", "p"}}, "Secret", {"validatingadmissionpolicy p"}},
      {"TargetRejected", "", {{"webhook", "w"}}, "Secret", {"webhookconfigurations"}},
      {"TargetRejected",
       "",
       {{"target", "webhook-tls"}, {"invalidField", "metadata.labels"}},
       "Secret",
       {edit}},
      // What only a newer agent reports.
      {"CredentialRejected", "NewCause", {}, "token", {show, tenant}},
      {"NewReason", "NewCause", {}, "resource", {log}},
  };
}

TEST_F(Advice, EachCauseGivesItsLinkAndCommands) {
  for (const Case& each : Cases()) {
    SCOPED_TRACE(each.reason + " " + each.cause);
    const Diagnosis found = For(each.reason, each.cause.empty() ? each.reason : each.cause, each.facts);
    EXPECT_EQ(LinkName(found.broken.value_or(Link::kController)), each.link);
    ASSERT_EQ(found.fixes.size(), each.commands.size());
    for (size_t i = 0; i < each.commands.size(); ++i)
      EXPECT_TRUE(Has(found.fixes[i].command, each.commands[i]));
  }
}

TEST_F(Advice, EveryRowOfTheTableHasACase) {
  std::set<std::string> tested;
  for (const Case& each : Cases()) tested.insert({each.reason, each.cause});
  const Value table = ParseYamlDocument(kAdviceTable).value();
  for (const Value& reason : table.children()) {
    EXPECT_TRUE(tested.contains(reason.name())) << reason.name();
    for (const Value& cause : reason["causes"].children())
      EXPECT_TRUE(tested.contains(cause.name())) << cause.name();
  }
}

TEST_F(Advice, AFederatedCredentialDoesNotReplaceThatOfAnotherCluster) {
  const auto name_for = [this](const char* issuer) {
    const StringMap claims{
        {"issuer", issuer}, {"subject", "system:serviceaccount:shop:app"}, {"audience", "a"}};
    const std::string command =
        For("IdentityNotReady", "FederatedCredentialMissing", claims).fixes.at(1).command;
    return command.substr(0, command.find(" --issuer"));
  };
  EXPECT_NE(name_for("https://one"), name_for("https://two"));
}

TEST_F(Advice, AnAccessPolicyKeepsThePermissionsThatItHad) {
  const std::string az = R"(az() { case "$*" in
      "ad sp show --id c "*) echo 42 ;;
      "keyvault show --name prod "*"[?objectId=='42'].permissions.secrets[]") printf 'set\ndelete\n' ;;
      *) printf '[%s]' "$@" ;; esac; }; )";
  const std::string command =
      For("AccessDenied", "RoleMissing", {{"code", "AccessDenied"}}).fixes.at(0).command;
  EXPECT_TRUE(Has(std::string(RunCommand({{"sh", "-c", az + command}}).value().Reveal()),
                  "[--secret-permissions][get][list][set][delete]"));
}

TEST_F(Advice, AFactStaysOneWordAndIsNotFilledInAgain) {
  const std::string name = "it's $(echo a) `echo b`; $namespace \"c\"\n*";
  const Diagnosis found = For("TargetRejected", "TargetRejected", {{"quota", name}});
  const auto words = RunCommand({{"sh", "-c", "printf '[%s]' " + found.fixes.at(0).command}});
  EXPECT_EQ(words.value().Reveal(), "[kubectl][edit][resourcequota][" + name + "][-n][shop]");
}

TEST_F(Advice, AFactCannotStandForACommand) {
  EXPECT_EQ(For("CredentialRejected", "ClientSecretRejected", {{"StoreVolumeSecret", "echo"}}).fixes.size(),
            2U);
}

TEST_F(Advice, AMissingVaultIsToBeCreatedUnlessAnotherMayBeMeant) {
  const auto advice = [this] {
    Lines lines;
    for (const Fix& fix : For("VaultRefNotFound", "KeyVaultMissing", {{"vaultName", "vault"}}).fixes)
      lines.push_back(fix.advice);
    return lines;
  };
  EXPECT_EQ(advice(), Lines{"Create the KeyVault vault"});
  Put("/apis/kvsync.io/v1/namespaces/shop/keyvaults/vaults", "metadata: {name: vaults}");
  Put("/apis/kvsync.io/v1/clusterkeyvaults/vault", "metadata: {name: vault}");
  EXPECT_EQ(advice(), (Lines{"Use the ClusterKeyVault of that name", "Use the KeyVault vaults",
                             "Or create the KeyVault vault"}));
}

}  // namespace
}  // namespace kvsync::explain
