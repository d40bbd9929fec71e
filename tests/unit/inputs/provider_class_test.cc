#include "tests/unit/inputs/harness.h"

#include "identity/resolve.h"

namespace kvsync::inputs::test {
namespace {

const std::string kDb = "objectName: db, objectType: secret";

TEST(ProviderClass, NamesTheVaultTheTenantAndTheObjects) {
  const api::Recipe volume =
      ClassVolume({{"keyvaultName", " Shop\n"},
                   {"resourceGroup", "old"},
                   {"objects",
                    Objects({kDb, "objectName: web, objectType: cert",
                             std::string("objectName: sign, objectType: key, objectVersion: ") + kVersion})}})
          .value();
  EXPECT_EQ(volume.vault->host, "shop.vault.azure.net");
  EXPECT_EQ(volume.vault->auth.tenant_id, "tenant");
  const std::vector<api::Entry>& entries = volume.spec->entries;
  ASSERT_EQ(entries.size(), 3);
  EXPECT_EQ(entries[0].TypeToRead(), api::ObjectType::kSecret);
  EXPECT_EQ(entries[1].TypeToRead(), api::ObjectType::kCertificate);
  EXPECT_EQ(entries[2].TypeToRead(), api::ObjectType::kKey);
  EXPECT_EQ(entries[2].object_version, kVersion);
  EXPECT_EQ(entries[2].Path(), "objects.array[2]");
}

TEST(ProviderClass, TheNewerSpellingOfTheTenantWins) {
  EXPECT_EQ(ClassVolume({{"tenantID", "newer"}})->vault->auth.tenant_id, "newer");
}

TEST(ProviderClass, APodsAttributesOverrideParameters) {
  const api::Recipe volume =
      ClassVolume({{"clientID", "a"}}, {{"keyvaultName", "other"}, {"clientID", ""}}).value();
  EXPECT_EQ(volume.vault->host, "other.vault.azure.net");
  EXPECT_EQ(volume.vault->auth.credential, identity::VolumeSecretAuth().credential);
  EXPECT_TRUE(Has(Said(ClassVolume({}, {{"keyvaultName", "x"}})), "volumeAttributes.keyvaultName: must be"));
}

TEST(ProviderClass, ChoosesTheIdentityAsTheAzureProviderDoes) {
  const auto auth = [](const StringMap& parameters) {
    const api::Auth chosen = ClassVolume(parameters).value().vault->auth;
    return fmt::format("{} {}", chosen.credential->name(), chosen.client_id);
  };
  EXPECT_EQ(auth({{"usePodIdentity", "F"}, {"userAssignedIdentityID", "u"}}), "clientSecret ");
  EXPECT_EQ(auth({{"clientID", "c"}, {"useVMManagedIdentity", ""}}), "workloadIdentity c");
  EXPECT_EQ(auth({{"useVMManagedIdentity", "True"}, {"clientID", "c"}}), "managedIdentity ");
  EXPECT_EQ(auth({{"useVMManagedIdentity", "1"}, {"userAssignedIdentityID", "u"}}), "managedIdentity u");
  EXPECT_EQ(auth({{"usePodIdentity", "t"}, {"clientID", "c"}}), "podIdentity ");
}

TEST(ProviderClass, CloudsComeFromThePolicyAlone) {
  for (const auto& [name, host] : StringMap{{"azurecloud", "shop.vault.azure.net"},
                                            {"AZUREPUBLICCLOUD", "shop.vault.azure.net"},
                                            {"AzureUSGovernment", "shop.vault.usgovcloudapi.net"},
                                            {"AzureChinaCloud", "shop.vault.azure.cn"}}) {
    EXPECT_EQ(ClassVolume({{"cloudName", name}}).value().vault->host, host);
  }
  const StringMap stack{{"cloudName", "AzureStackCloud"}, {"cloudEnvFileName", "/etc/stack.json"}};
  EXPECT_TRUE(Has(Said(ClassVolume(stack)), "add it to the setting clouds"));
  plan::Policy policy = DefaultPolicy();
  policy.clouds = {std::make_shared<api::Cloud>(api::Cloud{"AzureStackCloud", "vault.stack.test"}),
                   std::make_shared<api::Cloud>(api::Cloud{"Renamed", "vault.azure.net"})};
  EXPECT_EQ(ClassVolume(stack, {}, policy).value().vault->host, "shop.vault.stack.test");
  EXPECT_EQ(ClassVolume({}, {}, policy).value().vault->host, "shop.vault.azure.net");
}

TEST(ProviderClass, AFaultyParameterIsNamed) {
  const std::vector<std::pair<StringMap, std::string>> cases{
      {{{"keyvaultName", ""}, {"keyVaultName", "shop"}}, "keyvaultName: is required; keyVaultName differs"},
      {{{"keyvaultName", "other.test/x?"}}, "keyvaultName: must be the vault's name alone"},
      {{{"tenantId", ""}}, "tenantId: is required"},
      {{{"tenantId", "a/../b"}}, "tenantId: must be an id"},
      {{{"tenantId", "adfs"}}, "tenantId: kvsync does not sign in to AD FS"},
      {{{"clientID", "<client id>"}}, "clientID: must be an id"},
      {{{"usePodIdentity", "yes"}}, "usePodIdentity: must be"},
      {{{"usePodIdentity", "true"}, {"useVMManagedIdentity", "true"}},
       "usePodIdentity: cannot be true together"},
      {{{"useAzureTokenProxy", "true"}}, "clientID: is required with useAzureTokenProxy"},
      {{{"useAzureTokenProxy", "true"}, {"useVMManagedIdentity", "true"}},
       "useAzureTokenProxy: cannot be true together"},
      {{{"objects", ""}}, "objects: is required"},
      {{{"objects", "array: []"}}, "objects: must start with"},
      {{{"objects", "- objectName: db"}}, "objects: must start with"},
      {{{"objects", "array: [db]"}}, "objects.array[0]: must hold fields"},
      {{{"objects", "array:\n- |\n  objectName: \"db\n"}}, "objects.array[0]: line"}};
  for (const auto& [parameters, problem] : cases) {
    EXPECT_TRUE(Has(Said(ClassVolume(parameters)), "InvalidSpec: spec.parameters." + problem));
  }
}

TEST(ProviderClass, AnotherProviderIsNamed) {
  const Value other = Class({}, {}, "aws");
  EXPECT_TRUE(Has(Said(FromProviderClass(api::Field(other, api::Field::Lines::kHidden), {}, DefaultPolicy())),
                  R"(provider azure, not "aws")"));
}

TEST(ProviderClass, AnAnnotationSetsTheInterval) {
  Value annotated = Class({});
  annotated.Add("metadata", kvsync::test::Yaml("annotations: {kvsync.io/refresh-interval: 1h}"));
  const api::Field field(annotated, api::Field::Lines::kHidden);
  EXPECT_EQ(FromProviderClass(field, {}, DefaultPolicy()).value().spec->refresh_interval,
            std::chrono::hours(1));
}

TEST(Objects, ARepeatedKeyIsRefusedWithItsLine) {
  EXPECT_TRUE(Has(Said(ClassVolume({{"objects", Objects({kDb}) + Objects({kDb})}})),
                  "objects: line 5: duplicate key, first given on line 1"));
  EXPECT_TRUE(Has(Said(ClassOf({kDb + ", " + kDb})), "array[0]: line 3: duplicate key"));
}

TEST(Objects, StringsMappingsCommentsAndWindowsLineEndsAreAllRead) {
  const std::string text =
      "\xEF\xBB\xBF# ours\r\narray:\r\n  - |\r\n    objectName: 007  # bond\r\n    objectType: secret\r\n    "
      "note: [x]\r\n"
      "  # next\r\n  - {objectName: ' b ', objectType: secret, objectVersion: null}\r\n";
  EXPECT_EQ(FilesOf(ClassVolume({{"objects", text}}), {{Object("1")}, {Object("2")}}),
            (StringMap{{"007", "1"}, {"b", "2"}}));
}

TEST(Objects, AliasesShareOneAllowanceAcrossItems) {
  std::string text = "array:\n- &item '{" + kDb + ", a: &a " + std::string(10'000, 'x') + ", b: [*a";
  for (int i = 0; i < 100; ++i) text += ", *a";
  text += "]}'\n";
  EXPECT_TRUE(ClassVolume({{"objects", text}}));
  for (int i = 0; i < 999; ++i) text += "- *item\n";
  EXPECT_TRUE(
      Has(Said(ClassVolume({{"objects", text}})), "array[4]: the objects up to here take more than 4 MiB"));
}

TEST(Objects, AFaultNamesTheEntryAndTheField) {
  for (const auto& [entry, problem] :
       StringMap{{"objectType: secret", "objectName: is required"},
                 {"objectName: a/../b, objectType: secret", "objectName: must be"},
                 {"objectName: db, objecttype: secret", "objectType: is required; objecttype differs"},
                 {"objectName: db, objectType: certificate", "objectType: must be secret, key or cert"},
                 {"objectName: db, objectType: cert, objectFormat: pfx", "objectFormat: pfx needs"},
                 {"objectName: db, objectType: key, objectEncoding: hex", "objectEncoding: applies only"},
                 {kDb + ", objectAlias: {a: b}", "objectAlias: must be text"},
                 {kDb + ", objectFormat: der", "objectFormat: must be"},
                 {kDb + ", objectEncoding: utf8", "objectEncoding: must be"},
                 {kDb + ", objectVersion: versions", "objectVersion: must be"},
                 {kDb + ", objectVersionHistory: many", "objectVersionHistory: must be"},
                 {kDb + ", objectVersionHistory: 70000", "objectVersionHistory: must be"},
                 {kDb + ", filePermission: 0688", "filePermission: must be octal"},
                 {kDb + ", filePermission: 4755", "filePermission: must be octal"}}) {
    EXPECT_TRUE(Has(Said(ClassOf({kDb, entry})), "spec.parameters.objects.array[1]." + problem));
  }
}

TEST(Objects, AbsentEmptyAndLatestAllMeanTheLatestVersion) {
  const api::Recipe volume =
      ClassOf({kDb, kDb + R"(, objectVersion: "")", kDb + ", objectVersion: latest"}).value();
  for (const api::Entry& entry : volume.spec->entries) EXPECT_EQ(entry.object_version, "");
}

TEST(Objects, FilePermissionIsOctalHoweverItIsQuoted) {
  for (const auto& [field, mode] : {std::pair{"", 0644}, {"0600", 0600}, {"'0440'", 0440}, {"755", 0755}}) {
    EXPECT_EQ(ClassOf({kDb + ", filePermission: " + field}).value().render({{Object("x")}})->modes.at("db"),
              mode);
  }
}

TEST(Objects, NoAliasLeavesTheVolume) {
  for (const std::string& alias :
       std::vector<std::string>{"/etc/x", "../x", "a/../../x", "..data", "a/..", ".", "./", R"("a\0b")",
                                R"("a\nb")", std::string(256, 'a')}) {
    EXPECT_TRUE(
        Has(Said(ClassOf({fmt::format("{}, objectAlias: {}", kDb, alias)})), "array[0].objectAlias: must"));
  }
}

TEST(Objects, AnAliasMayHaveDirectoriesAndTheLaterOfTwoWins) {
  EXPECT_EQ(FilesOf(ClassOf({kDb + ", objectAlias: a/.b", kDb + ", objectAlias: ./a//.b"}),
                    {{Object("1")}, {Object("2")}}),
            (StringMap{{"a/.b", "2"}}));
}

TEST(Objects, APathCannotBeBothAFileAndADirectory) {
  EXPECT_TRUE(Has(Said(ClassOf({kDb, kDb + ", objectAlias: db.x", kDb + ", objectAlias: db/x"})),
                  "array[0]: db is a file here and a directory for objects.array[2]"));
}

TEST(Objects, AHistoryIsADirectoryOfNumberedFiles) {
  const Result<api::Recipe> volume =
      ClassOf({kDb + ", objectAlias: keys, objectVersionHistory: 3", kDb + ", objectVersionHistory: 1"});
  EXPECT_EQ(volume.value().spec->entries[0].history, 3);
  EXPECT_EQ(FilesOf(volume, {{Object("new"), Object("old")}, {Object("new")}}),
            (StringMap{{"keys/0", "new"}, {"keys/1", "old"}, {"db", "new"}}));
  EXPECT_TRUE(Has(Said(ClassOf({kDb + ", objectVersionHistory: 1000", kDb})), "at most 1000 files"));
}

// Whom a class that names no identity signs in as, given the data of its volume's Secret.
Result<api::Identity> ReadServicePrincipal(const api::NamedBytes& secret) {
  return identity::ResolveSource(*ClassVolume({}).value().vault, {.secrets = {{{"", ""}, secret}}},
                                 DefaultPolicy())
      .map([](const api::SourcePtr& source) { return source->identity; });
}

TEST(ServicePrincipal, KeysMatchInAnyCaseAndLineEndsAreDropped) {
  const api::Identity read =
      ReadServicePrincipal({{"ClientID", SecretBytes("id\r\n")}, {"clientSecret", SecretBytes("hunter2\n")}})
          .value();
  EXPECT_EQ(read.client_id, "id");
  EXPECT_EQ(read.secret.Reveal(), "hunter2");
}

TEST(ServicePrincipal, WhatIsMissingIsNamedAndNoValueIsShown) {
  EXPECT_TRUE(Has(Said(ReadServicePrincipal({})), "nodePublishSecretRef"));
  EXPECT_TRUE(Has(Said(ReadServicePrincipal({{"clientid", SecretBytes("id")}})), "the key clientsecret"));
  const std::string swapped = Said(
      ReadServicePrincipal({{"clientid", SecretBytes("hunter2~")}, {"clientsecret", SecretBytes("id")}}));
  EXPECT_TRUE(Has(swapped, "does not hold an id"));
  EXPECT_FALSE(Has(swapped, "hunter2"));
}

}  // namespace
}  // namespace kvsync::inputs::test
