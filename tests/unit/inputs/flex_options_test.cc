#include "tests/unit/inputs/harness.h"

namespace kvsync::inputs::test {
namespace {

using api::ObjectType;

const StringMap kTwo{{"keyvaultobjectnames", "a;b"}, {"keyvaultobjecttypes", "secret;secret"}};

TEST(FlexOptions, ListsLineUpByPosition) {
  const Result<api::Recipe> volume = FlexVolume({{"keyvaultobjectnames", "a; b;"},
                                                 {"keyvaultobjecttypes", "secret;cert;"},
                                                 {"keyvaultobjectaliases", ";b.der"},
                                                 {"keyvaultobjectversions", std::string(kVersion) + ";"},
                                                 {"resourcegroup", "old"},
                                                 {"cloudname", "AzureChinaCloud"}});
  EXPECT_EQ(volume.value().vault->host, "shop.vault.azure.cn");
  EXPECT_EQ(volume->spec->entries[0].object_version, kVersion);
  EXPECT_EQ(volume->spec->entries[1].object_version, "");
  EXPECT_EQ(volume->spec->entries[1].TypeToRead(), ObjectType::kCertificate);
  EXPECT_EQ(FilesOf(volume, {{Object("1")}, {Object("2")}}), (StringMap{{"a", "1"}, {"b.der", "2"}}));
}

TEST(FlexOptions, AbsentAndEmptyVersionsMeanTheLatest) {
  for (const StringMap& versions : {StringMap(), StringMap{{"keyvaultobjectversions", ""}},
                                    StringMap{{"keyvaultobjectversions", ";;"}}}) {
    EXPECT_EQ(FlexVolume(With(kTwo, versions)).value().spec->entries[1].object_version, "");
  }
}

TEST(FlexOptions, TheSingularFormsCountOnlyWithoutThePluralNames) {
  const StringMap old{
      {"keyvaultobjectname", "sign"}, {"keyvaultobjecttype", "key"}, {"keyvaultobjectversion", kVersion}};
  EXPECT_EQ(FlexVolume(old).value().spec->entries[0].object_name, "db");
  const api::Entry entry = FlexVolume(With(old, {{"keyvaultobjectnames", ""}})).value().spec->entries[0];
  EXPECT_EQ(entry.object_name, "sign");
  EXPECT_EQ(entry.object_type, ObjectType::kKey);
  EXPECT_EQ(entry.object_version, kVersion);
}

TEST(FlexOptions, AListOfTheWrongLengthIsNamedRatherThanIgnored) {
  for (const auto& [name, text] : StringMap{{"keyvaultobjecttypes", "secret"},
                                            {"keyvaultobjectaliases", "x"},
                                            {"keyvaultobjectversions", kVersion}}) {
    EXPECT_TRUE(Has(Said(FlexVolume(With(kTwo, {{name, text}}))), name + ": has 1 items for 2 object names"));
  }
}

TEST(FlexOptions, AFaultyOptionIsNamed) {
  for (const auto& [name, text] : StringMap{{"keyvaultname", ""},
                                            {"tenantid", ""},
                                            {"keyvaultobjectnames", ";"},
                                            {"keyvaultobjecttypes", "secrets"},
                                            {"keyvaultobjectaliases", "../../x"},
                                            {"usepodidentity", "on"},
                                            {"cloudname", "AzureGermanCloud"}}) {
    EXPECT_TRUE(Has(Said(FlexVolume({{name, text}})), "InvalidSpec: options." + name));
  }
}

TEST(FlexOptions, PodIdentityComesFirstThenTheNodesThenTheSecret) {
  const StringMap node{{"usevmmanagedidentity", "true"}, {"vmmanagedidentityclientid", "u"}};
  EXPECT_EQ(FlexVolume(With(node, {{"usepodidentity", "true"}})).value().vault->auth.credential,
            identity::PodIdentityAuth().credential);
  EXPECT_EQ(FlexVolume(node).value().vault->auth.credential, &identity::ManagedIdentity());
  EXPECT_EQ(FlexVolume(node).value().vault->auth.client_id, "u");
  EXPECT_EQ(FlexVolume({{"usepodidentity", "false"}}).value().vault->auth.credential,
            identity::VolumeSecretAuth().credential);
}

TEST(FlexOptions, APodCannotChooseNmisPort) {
  plan::Policy policy = DefaultPolicy();
  policy.nmi_port = 2600;
  const auto with_port = [&](const char* port) {
    return Said(FlexVolume({{"usepodidentity", "true"}, {"nmiport", port}}, policy));
  };
  EXPECT_EQ(with_port(""), "ok");
  EXPECT_EQ(with_port("2600"), "ok");
  EXPECT_TRUE(Has(with_port("2579"), "port 2600 only; remove this option, or have an administrator change"));
}

TEST(FlexFiles, ASecretIsAsStoredEvenIfItIsAPfx) {
  const auto pfx = std::make_shared<api::VaultObject>(api::VaultObject{
      .content_type = "application/x-pkcs12", .value = SecretBytes("MIIK"), .backs_certificate = true});
  EXPECT_EQ(FilesOf(FlexVolume({}), {{pfx}})["db"], "MIIK");
  EXPECT_EQ(FlexVolume({}).value().render({{pfx}})->modes.at("db"), 0644);
}

TEST(FlexFiles, ACertificateIsDer) {
  EXPECT_EQ(FilesOf(FlexVolume({{"keyvaultobjecttypes", "cert"}}),
                    {{Object("\x30\x82", ObjectType::kCertificate)}})["db"],
            "\x30\x82");
}

TEST(FlexFiles, AKeyIsItsModulusAndAnEcKeyIsAnError) {
  const Result<api::Recipe> volume = FlexVolume({{"keyvaultobjecttypes", "key"}});
  EXPECT_EQ(FilesOf(volume, {{Object(R"({"kty":"RSA","n":"q-_w","e":"AQAB"})", ObjectType::kKey)}})["db"],
            "q-_w");
  EXPECT_TRUE(
      Has(FilesOf(volume, {{Object(R"({"kty":"EC"})", ObjectType::kKey)}})["error"], "only RSA keys"));
}

}  // namespace
}  // namespace kvsync::inputs::test
