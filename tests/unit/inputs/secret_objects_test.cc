#include "inputs/provider_class/provider_class.h"

#include <algorithm>
#include <array>

#include "base/encoding.h"
#include "tests/unit/inputs/harness.h"
#include "tests/unit/render/test_pki.h"

namespace kvsync::inputs::test {
namespace {

namespace made = render::test;

std::vector<Result<api::Recipe>> Decode(const std::string& secrets) {
  const std::string objects = Objects({"objectName: db, objectType: secret",
                                       "objectName: api, objectType: secret, objectAlias: conf/token",
                                       "objectName: sign, objectType: secret, objectVersionHistory: 2"});
  const Value whole = Class({{"objects", objects}}, kvsync::test::Yaml("[" + secrets + "]"));
  return DecodeSecretObjects(api::Field(whole, api::Field::Lines::kHidden), DefaultPolicy()).value();
}

// The keys and values, or the error under the name "error".
StringMap DataOf(const Result<api::Recipe>& secret, const api::Fetched& fetched) {
  const Result<api::Bundle> bundle = secret.value().render(fetched);
  if (!bundle) return {{"error", Said(bundle)}};
  StringMap data;
  for (const auto& [key, value] : bundle->data) data.emplace(key, value.Reveal());
  return data;
}

Result<api::Recipe> TlsSecret() {
  return Decode(
      "{secretName: s, type: kubernetes.io/tls, data: [{key: tls.crt, objectName: db}, "
      "{key: tls.key, objectName: conf/token}]}")[0];
}

StringMap Tls(const std::string& certificates, const std::string& key) {
  return DataOf(TlsSecret(), {{Object(certificates)}, {Object(key)}});
}

std::vector<api::Bundle::Omission> TlsOmissions(const std::string& certificates, const std::string& key) {
  return TlsSecret()->render({{Object(certificates)}, {Object(key)}}).value().omissions;
}

TEST(SecretObjects, KeysNameFilesAndOnlyTheirObjectsAreRead) {
  const Result<api::Recipe> secret = Decode(
      "{secretName: s, type: Opaque, labels: {a: b}, data: [{key: OLD, objectName: sign/1}, {key: T, "
      "objectName: conf/token}]}")[0];
  ASSERT_EQ(secret.value().spec->entries.size(), 2);
  EXPECT_EQ(secret->spec->target.labels,
            (StringMap{{"a", "b"}, {"secrets-store.csi.k8s.io/managed", "true"}}));
  EXPECT_EQ(DataOf(secret, {{Object("t")}, {Object("new"), Object("old")}}),
            (StringMap{{"T", "t"}, {"OLD", "old"}}));
  EXPECT_TRUE(
      Has(DataOf(secret, {{Object("t")}, {Object("new")}})["error"], "key OLD: there is no file sign/1"));
}

TEST(SecretObjects, AFaultIsNamedAndSparesTheOtherSecrets) {
  const std::string data = "data: [{key: A, objectName: db}]";
  for (const auto& [fields, problem] : StringMap{
           {"secretName: A/b, type: Opaque, " + data, "secretName: must be a name"},
           {"secretName: good, type: Opaque, " + data, "secretName: is listed twice"},
           {"secretName: s, " + data, "type: is required"},
           {"secretName: s, type: ' kubernetes.io/service-account-token', " + data,
            "type: Secrets of this type"},
           {"secretName: s, type: bootstrap.kubernetes.io/token, " + data, "type: Secrets of this type"},
           {"secretName: s, type: Opaque, labels: {kvsync.io/managed: x}, " + data,
            "labels.kvsync.io/managed: "},
           {"secretName: s, type: Opaque, annotations: {kvsync.io/owner: x}, " + data,
            "annotations.kvsync.io/owner: "},
           {"secretName: s, type: Opaque", "data: must list"},
           {"secretName: s, type: Opaque, data: [{key: a b, objectName: db}]",
            "data[0].key: has a character"},
           {"secretName: s, type: Opaque, data: [{key: A, objectName: api}]",
            "data[0].objectName: must be the mounted file's path, which for this object is conf/token"},
           {"secretName: s, type: Opaque, data: [{key: A, objectName: dbb}]",
            R"(data[0].objectName: spec.parameters.objects gives no file "dbb"; did you mean db?)"},
           {"secretName: s, type: kubernetes.io/tls, " + data, "data[0].key: must be tls.crt or tls.key"},
           {"secretName: s, type: kubernetes.io/tls, data: [{key: tls.crt, objectName: db}]",
            "data: must give both"}}) {
    const auto secrets = Decode(fmt::format("{{secretName: good, type: Opaque, {}}}, {{{}}}", data, fields));
    EXPECT_EQ(Said(secrets[0]), "ok");
    EXPECT_TRUE(Has(Said(secrets[1]), "spec.secretObjects[1]." + problem));
  }
}

TEST(SecretObjects, TlsTakesEveryCertificateInFileOrderAndTheKeyInItsTraditionalForm) {
  for (const char* algorithm : {"RSA", "P-256"}) {
    const made::Family& family = made::FamilyOf(algorithm);
    const std::string certificates = family.leaf.Pem() + family.root.Pem() + family.intermediate.Pem();
    const StringMap expected{{"tls.crt", certificates}, {"tls.key", family.leaf.TraditionalKeyPem()}};
    const std::string bundle = family.root.KeyPem() + certificates + family.leaf.KeyPem();
    EXPECT_EQ(Tls(bundle, bundle), expected);
    EXPECT_EQ(Tls(certificates, family.leaf.TraditionalKeyPem()), expected);
  }
}

TEST(SecretObjects, TlsPutsTheLeafFirstInEveryStoredOrder) {
  const made::Family& family = made::FamilyOf("P-256");
  const std::array members{family.leaf.Pem(), family.intermediate.Pem(), family.root.Pem()};
  const std::string key = family.leaf.KeyPem();
  std::array order{0, 1, 2};
  do {
    const std::string stored = members[order[0]] + members[order[1]] + members[order[2]];
    const StringMap expected{{"tls.crt", order[0] == 0 ? stored : members[0] + members[1] + members[2]},
                             {"tls.key", family.leaf.TraditionalKeyPem()}};
    EXPECT_EQ(Tls(stored + key, stored + key), expected);
    EXPECT_EQ(Tls(stored, key), expected);
    EXPECT_TRUE(TlsOmissions(stored, key).empty());
  } while (std::next_permutation(order.begin(), order.end()));
}

TEST(SecretObjects, TlsTellsTheLeafByAKeyInAnotherFileAndKeepsEveryCertificate) {
  const made::Family& family = made::FamilyOf("P-256");
  const made::Identity other = made::Issue("other.example", made::NewKey("P-256"), &family.intermediate);
  EXPECT_EQ(Tls(other.Pem() + family.intermediate.Pem() + family.leaf.Pem(), family.leaf.KeyPem())["tls.crt"],
            family.leaf.Pem() + family.intermediate.Pem() + other.Pem());
}

TEST(SecretObjects, TlsTakesTheLeafsKeyAndNamesTheOthers) {
  const made::Family& family = made::FamilyOf("P-256");
  const std::string certificates = family.leaf.Pem() + family.intermediate.Pem();
  const std::string keys = family.leaf.KeyPem() + family.intermediate.KeyPem();
  EXPECT_EQ(Tls(certificates, keys),
            (StringMap{{"tls.crt", certificates}, {"tls.key", family.leaf.TraditionalKeyPem()}}));
  EXPECT_EQ(
      TlsOmissions(certificates, keys),
      (std::vector<api::Bundle::Omission>{{"key tls.key: file conf/token: private key 2 (PRIVATE KEY) is "
                                           "left out, as it is not the leaf's"}}));
}

TEST(SecretObjects, TlsNamesAWrongIntermediateAndTheMissingOne) {
  const made::Identity& leaf = made::FamilyOf("P-256").leaf;
  const made::Identity other = made::Issue("Other CA", made::NewKey("P-256"), nullptr);
  EXPECT_EQ(
      TlsOmissions(leaf.Pem() + other.Pem(), leaf.KeyPem()),
      (std::vector<api::Bundle::Omission>{{R"(key tls.crt: file db: the certificate "CN=Other CA" is not in )"
                                           R"(the leaf's chain, which lacks the issuer "CN=Issuing CA")",
                                           true}}));
}

TEST(SecretObjects, TlsReadsCertificatesUnderOtherLabelsAndRefusesUnknownOnes) {
  const made::Family& family = made::FamilyOf("P-256");
  const made::Identity& leaf = family.leaf;
  const StringMap expected{{"tls.crt", leaf.Pem() + family.intermediate.Pem()},
                           {"tls.key", leaf.TraditionalKeyPem()}};
  EXPECT_EQ(Tls(leaf.Pem() + family.intermediate.TrustedPem(), leaf.KeyPem()), expected);
  EXPECT_EQ(Tls(leaf.Pem() + made::Armored("PKCS7", made::MakePkcs7({family.intermediate})), leaf.KeyPem()),
            expected);
  const std::string wrapped =
      made::Armored("CERTIFICATE", made::MakePfx(leaf.key, {family.intermediate, leaf}));
  EXPECT_EQ(Tls(wrapped, wrapped), expected);
  EXPECT_TRUE(
      Has(Tls(leaf.Pem() + made::Armored("SSH SIGNATURE", "x"), leaf.KeyPem())["error"], "SSH SIGNATURE"));
}

TEST(SecretObjects, TlsOpensAFileWithoutPemAsAPfx) {
  const made::Family& family = made::FamilyOf("P-256");
  const std::string pfx = made::MakePfx(family.leaf.key, {family.intermediate, family.leaf});
  EXPECT_EQ(Tls(pfx, Base64Encode(pfx)),
            (StringMap{{"tls.crt", family.leaf.Pem() + family.intermediate.Pem()},
                       {"tls.key", family.leaf.TraditionalKeyPem()}}));
}

TEST(SecretObjects, TlsSaysWhatIsMissing) {
  const made::Identity& leaf = made::FamilyOf("P-256").leaf;
  EXPECT_TRUE(
      Has(Tls(leaf.Pem(), leaf.Pem())["error"], "key tls.key: file conf/token: it holds no private key"));
  EXPECT_TRUE(
      Has(Tls(leaf.KeyPem(), leaf.KeyPem())["error"], "key tls.crt: file db: it holds no certificate"));
  EXPECT_TRUE(Has(Tls(leaf.Pem(), leaf.KeyPem("passphrase"))["error"], "without a passphrase"));
  EXPECT_TRUE(Has(Tls("hunter2", "hunter2")["error"], "neither PEM text nor a PFX"));
}

}  // namespace
}  // namespace kvsync::inputs::test
