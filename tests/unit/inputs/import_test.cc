#include "inputs/import/import.h"

#include <gtest/gtest.h>

#include "api/manifests.h"
#include "base/json.h"
#include "inputs/kvsync/decode.h"
#include "render/render.h"
#include "tests/unit/inputs/harness.h"

namespace kvsync::inputs {
namespace {

constexpr const char* kStore = R"(apiVersion: external-secrets.io/v1
kind: SecretStore
metadata: {name: azure, namespace: shop}
spec:
  provider:
    azurekv:
      vaultUrl: https://shop.vault.azure.net
      authType: WorkloadIdentity
      serviceAccountRef: {name: app}
---
)";

// The ExternalSecret's entry is on line 17.
Imported ImportEntry(const std::string& entry) {
  const std::string text = std::string(kStore) + R"(apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: env, namespace: shop}
spec:
  secretStoreRef: {name: azure}
  data:
  - )" + entry + R"(
  - {secretKey: OTHER, remoteRef: {key: other}}
)";
  return Import({{"shop.yaml", api::ParseManifests(text, false).value()}}, {});
}

Value NamedClass(const std::string& objects) {
  Value manifest = test::Class({{"clientID", "client"}, {"objects", objects}});
  manifest.Add("apiVersion", "secrets-store.csi.x-k8s.io/v1").Add("kind", "SecretProviderClass");
  return manifest.Add("metadata", Value::Object({{"name", "files"}}));
}

std::vector<std::string> KindsOf(const Imported& imported) {
  std::vector<std::string> kinds;
  kinds.reserve(imported.resources.size());
  for (const Imported::Resource& each : imported.resources) kinds.push_back(each.manifest["kind"].text());
  return kinds;
}

std::vector<Finding> ProblemsOf(const Imported& imported) {
  std::vector<Finding> problems = imported.findings;
  std::erase_if(problems, [](const Finding& each) { return !each.problem; });
  return problems;
}

TEST(Import, AStoreAndItsSecretBecomeAVaultAndAResourceThatAdopts) {
  const Imported imported = ImportEntry("{secretKey: DB, remoteRef: {key: db}}");

  EXPECT_TRUE(ProblemsOf(imported).empty());
  ASSERT_EQ(KindsOf(imported), (std::vector<std::string>{"KeyVault", "KeyVaultSecret"}));
  EXPECT_EQ(ToJson(imported.resources[0].manifest["spec"]["auth"]),
            R"({"workloadIdentity":{"serviceAccountName":"app"}})");
  const Value& spec = imported.resources[1].manifest["spec"];
  EXPECT_EQ(ToJson(spec["data"].children().at(0)), R"({"key":"DB","objectName":"db"})");
  EXPECT_TRUE(spec["target"]["adopt"].IsTrue());
}

TEST(Import, AnEntryThatCannotBeCarriedOverIsPlacedAndStopsTheAdoption) {
  const Imported imported = ImportEntry("{secretKey: DB, remoteRef: {key: db, decodingStrategy: Hex}}");

  const std::vector<Finding> problems = ProblemsOf(imported);
  ASSERT_EQ(problems.size(), 1U);
  EXPECT_EQ(problems[0].line, 17U);
  EXPECT_EQ(problems[0].field, "spec.data[0].remoteRef.decodingStrategy");
  ASSERT_EQ(imported.resources.size(), 2U);
  EXPECT_FALSE(imported.resources[1].complete);
  EXPECT_FALSE(imported.resources[1].manifest["spec"]["target"]["adopt"].IsTrue());
}

TEST(Import, TheDecodersRefusalLeadsBackToTheFieldOfTheSource) {
  const Imported imported = ImportEntry("{secretKey: 'a: line 3: b', remoteRef: {key: db}}");

  const std::vector<Finding> problems = ProblemsOf(imported);
  ASSERT_EQ(problems.size(), 1U);
  EXPECT_EQ(problems[0].line, 17U);
  EXPECT_EQ(problems[0].field, "spec.data[0].secretKey");
  EXPECT_EQ(KindsOf(imported), std::vector<std::string>{"KeyVault"});
}

TEST(Import, AFieldThatNothingReadsIsAProblem) {
  const std::vector<Finding> problems =
      ProblemsOf(ImportEntry("{secretKey: DB, remoteRef: {key: db, versoin: x}}"));

  ASSERT_EQ(problems.size(), 1U);
  EXPECT_EQ(problems[0].message, "unknown field; did you mean version?");
}

TEST(Import, AClassBecomesAResourceWithTheFilesThatServingItGives) {
  const std::string objects = test::Objects({"objectName: db, objectType: secret, objectAlias: plain",
                                             "objectName: db, objectType: secret, objectAlias: decoded, "
                                             "objectEncoding: hex, filePermission: 0440"});
  const api::Fetched fetched{{test::Object("6869")}, {test::Object("6869")}};

  const Imported imported = Import({{"class.yaml", {NamedClass(objects)}}}, {.service_account = "app"});

  ASSERT_EQ(KindsOf(imported), (std::vector<std::string>{"KeyVault", "KeyVaultSecret"}));
  const SecretResource resource = DecodeSecret(api::Field(imported.resources[1].manifest)).value();
  const api::NamedBytes data = render::Render(*resource.spec, fetched).value().data;
  StringMap files;
  for (const auto& [key, bytes] : data) files.emplace(key, bytes.Reveal());
  EXPECT_EQ(files, (StringMap{{"decoded", "hi"}, {"plain", "6869"}}));
  EXPECT_EQ(files, test::FilesOf(test::ClassVolume({{"objects", objects}}), fetched));
  EXPECT_EQ(resource.spec->entries.at(0).mode, 0440);
}

TEST(Import, AClassThatCannotBeServedIsRefusedAtTheSameField) {
  const std::string objects = test::Objects({"objectName: db, objectType: password"});

  const Imported imported = Import({{"class.yaml", {NamedClass(objects)}}}, {.service_account = "app"});

  const Error served = test::ClassVolume({{"objects", objects}}).error();
  const std::vector<Finding> problems = ProblemsOf(imported);
  ASSERT_EQ(problems.size(), 1U);
  EXPECT_EQ(problems[0].field, served.place().field);
  EXPECT_EQ(problems[0].message, served.problem());
  EXPECT_TRUE(imported.resources.empty());
}

}  // namespace
}  // namespace kvsync::inputs
