#include "inputs/kvsync/decode.h"

#include "api/manifests.h"
#include "base/text.h"
#include "tests/support/results.h"

namespace kvsync::api {
namespace {

using namespace std::chrono_literals;
using inputs::DecodeSecret;
using inputs::DecodeVault;
using inputs::SecretResource;
using test::Has;
using test::Said;

Result<SecretResource> Secret(const std::string& spec, Field::Lines lines = Field::Lines::kShown) {
  const Value resource = test::Yaml(
      "apiVersion: kvsync.io/v1\nkind: KeyVaultSecret\nmetadata: {name: shop}\nspec:\n  vaultRef: {name: "
      "v}\n" +
      spec);
  return DecodeSecret(Field(resource, lines));
}

TEST(Decode, FillsDefaults) {
  const auto spec = Secret("  data: [{key: A, objectName: a}]")->spec;
  EXPECT_EQ(spec->refresh_interval, 1min);
  EXPECT_EQ(spec->target.name, "shop");
  EXPECT_EQ(spec->target.policy, Policy::kOwn);
  EXPECT_FALSE(spec->vault_ref.cluster || spec->target.retain || spec->target.adopt);
  EXPECT_EQ(spec->entries.at(0).TypeToRead(), ObjectType::kSecret);
}

TEST(Decode, IgnoresAStatusThatAnotherReleaseWrote) {
  EXPECT_TRUE(Secret("  data: [{key: A, objectName: a}]\nstatus: {later: true}"));
  EXPECT_FALSE(Secret("  data: [{key: A, objectName: a}]\n  status: {}"));
}

TEST(Decode, TheRegularExpressionsOfOneResourceHaveALimitTogether) {
  const auto with_checks = [](const std::string& regex, size_t count) {
    const std::vector<std::string> checks(count, fmt::format("{{key: A, matches: '{}'}}", regex));
    return Secret(
        fmt::format("  data: [{{key: A, objectName: a}}]\n  rotation: {{checks: [{}]}}", Join(checks, ", ")));
  };
  EXPECT_TRUE(with_checks("^[A-Za-z0-9_]{20,64}$", 256));
  EXPECT_TRUE(with_checks(R"(^\pL{8,64}$)", 1));
  for (const auto& [regex, first_refused] :
       {std::pair{R"(^\pL{8,64}$)", 1}, {R"(\pL{400})", 0}, {R"(\pL{900})", 0}}) {
    const Result<SecretResource> refused = with_checks(regex, 50);
    ASSERT_FALSE(refused) << regex;
    EXPECT_EQ(refused.error().Each().size(), 1U);
    EXPECT_EQ(refused.error().place().field, fmt::format("spec.rotation.checks[{}].matches", first_refused));
  }
  const auto mixed = Secret(
      R"(  dataFrom: [{find: {nameRegex: '\pL{64}'}, keys: {rewrite: [{regex: '\pL{64}', replacement: a}]}}])");
  ASSERT_FALSE(mixed);
  EXPECT_TRUE(Has(mixed.error().message(), "too large together"));
}

TEST(Decode, ABadRotationBlockNamesItsField) {
  const StringMap cases{
      {"minAge: 1d", "minAge: must be from 0s"},
      {"timeout: 0s", "timeout: must be from 1s"},
      {"onFailure: rollback", "onFailure: must be one of"},
      {"checks: [{key: PASWORD, minLength: 1}]", "checks[0].key: no entry or template gives"},
      {"checks: [{key: PASSWORD}]", "checks[0]: set at least one"},
      {"checks: [{key: PASSWORD, matches: '('}]", "checks[0].matches: must be a valid RE2"},
      {"checks: [{key: PASSWORD, minLength: 2, maxLength: 1}]", "checks[0].maxLength: must be at least"}};
  for (const auto& [block, fault] : cases) {
    const std::string said =
        Said(Secret(fmt::format("  data: [{{key: PASSWORD, objectName: a}}]\n  rotation: {{{}}}", block),
                    Field::Lines::kHidden));
    EXPECT_TRUE(Has(said, "InvalidSpec: spec.rotation." + fault));
  }
}

TEST(Decode, PutsDataAfterDataFromSoThatItWins) {
  const auto spec = Secret(R"(
  data: [{key: A, objectName: a, objectType: certificate}, {key: B, objectName: b, objectType: certificate, part: chain}]
  dataFrom: [{tls: {objectName: c, keyFormat: traditional}}])")
                        ->spec;
  ASSERT_EQ(spec->entries.size(), 3U);
  EXPECT_EQ(spec->entries[0].format, Format::kTraditional);
  EXPECT_EQ(spec->entries[1].TypeToRead(), ObjectType::kCertificate);
  EXPECT_EQ(spec->entries[2].TypeToRead(), ObjectType::kSecret);
  EXPECT_EQ(spec->entries[2].Path(), "spec.data[1]");
}

TEST(Decode, NamesTheLineTheFieldAndTheNearestName) {
  const std::string spec = "  data:\n  - key: A\n    objectNam: a";
  EXPECT_EQ(Said(Secret(spec)),
            "InvalidSpec: line 8: spec.data[0].objectNam: unknown field; did you mean objectName?");
  EXPECT_TRUE(Has(Said(Secret(spec, Field::Lines::kHidden)), "InvalidSpec: spec.data[0].objectNam"));
}

TEST(Decode, SaysWhereAMisplacedFieldBelongs) {
  EXPECT_TRUE(
      Has(Said(Secret("  target: {extract: {objectName: a}}")), "it belongs at spec.dataFrom[].extract"));
}

TEST(Decode, NormalisesTheVaultsAddress) {
  for (const auto& [url, port] :
       {std::pair{"https://Shop.vault.azure.net:443/", ""}, {"https://shop.VAULT.azure.net:8443", "8443"}}) {
    const Value resource =
        test::Yaml(fmt::format("{{apiVersion: kvsync.io/v1, kind: KeyVault, metadata: {{name: v}}, spec: "
                               "{{url: '{}', auth: {{agent: {{}}}}}}}}",
                               url));
    const VaultSpec vault = DecodeVault(Field(resource, Field::Lines::kShown)).value();
    EXPECT_EQ(vault.host, "shop.vault.azure.net");
    EXPECT_EQ(vault.port, port);
  }
}

TEST(Decode, ReadsJsonWithItsLines) {
  const auto manifests = ParseManifests(R"({"kind": "List", "items": [{
	"apiVersion": "kvsync.io/v1", "kind": "KeyVault", "metadata": {"name": "v"},
	"spec": {"auth": {"agent": {}},
		"url": 5}}]})",
                                        true);
  EXPECT_TRUE(Has(Said(DecodeVault(Field(manifests->at(0), Field::Lines::kShown))),
                  "line 4: spec.url: must be of type string"));
}

TEST(LabelSelector, FollowsKubernetes) {
  const auto matches = [](const char* selector) {
    const Value value = test::Yaml(selector);
    return DecodeLabelSelector(Field(value, Field::Lines::kHidden))->Matches({{"team", "shop"}});
  };
  EXPECT_TRUE(matches("{}"));
  EXPECT_TRUE(matches("matchLabels: {team: shop}"));
  EXPECT_FALSE(matches("matchLabels: {team: ''}"));
  EXPECT_FALSE(matches("matchLabels: {team: shop, tier: a}"));
  EXPECT_TRUE(matches("matchExpressions: [{key: team, operator: In, values: [a, shop]}]"));
  EXPECT_FALSE(matches("matchExpressions: [{key: team, operator: NotIn, values: [shop]}]"));
  EXPECT_TRUE(matches("matchExpressions: [{key: tier, operator: NotIn, values: [a]}]"));
  EXPECT_FALSE(matches("matchExpressions: [{key: tier, operator: Exists}]"));
  EXPECT_FALSE(matches("matchExpressions: [{key: team, operator: DoesNotExist}]"));
}

}  // namespace
}  // namespace kvsync::api
