#include "gate/rules.h"

#include <algorithm>

#include "base/encoding.h"
#include "tests/support/results.h"
#include "tests/unit/render/test_pki.h"

namespace kvsync::gate {
namespace {

using render::test::FamilyOf;
using render::test::Identity;
using render::test::Issue;
using render::test::NewKey;
using test::Has;
using test::Said;

constexpr UnixSeconds kNow = 3'000'000'000;
constexpr const char* kTls = "kubernetes.io/tls";

Content Holding(const StringMap& data, const std::string& type = "") {
  Content content{.type = type};
  for (const auto& [key, value] : data) content.data.emplace(key, value);
  return content;
}

// Also checks that what is refused is doubtful, so that a new mount gets the last good data too.
std::string Verdict(const Content& last, const Content& next, UnixSeconds now = kNow) {
  const Result<> allowed = MayReplace(next, last, now);
  EXPECT_TRUE(allowed || Assess(next, now).doubtful);
  return Said(allowed);
}

Content Pair(const std::string& certificates, const std::string& key, const std::string& type = kTls) {
  return Holding({{"tls.crt", certificates}, {"tls.key", key}}, type);
}

Content Password(const std::string& version, Validity validity = {}, const std::string& name = "db") {
  Content content = Holding({{"DB", name + version}});
  const api::ObjectVersion id{.vault = "v", .name = name, .version = version};
  content.versions = std::make_shared<api::Versions>(api::Versions{id});
  content.dated = {{id, validity, {"DB"}}};
  return content;
}

class Rules : public testing::Test {
 protected:
  const Identity& root = FamilyOf("P-256").root;
  const Identity& mid = FamilyOf("P-256").intermediate;
  const Identity& leaf = FamilyOf("P-256").leaf;
  const Identity renewed = Issue("shop.example", NewKey("P-256"), &mid);
  const Identity expired = Issue("shop.example", NewKey("P-256"), &mid, kNow - 1000);
  const Content good = Pair(leaf.Pem() + mid.Pem(), leaf.KeyPem());
};

TEST_F(Rules, NoUnusableKeyPairReplacesAWorkingOneWhateverTheType) {
  std::string flattened = leaf.KeyPem();
  std::ranges::replace(flattened, '\n', ' ');
  const std::string chain = leaf.Pem() + mid.Pem();
  for (const char* type : {kTls, ""}) {
    for (const std::string& key : {std::string(), renewed.KeyPem(), leaf.KeyPem("pw"), leaf.PublicKeyPem(),
                                   flattened, leaf.KeyPem().substr(0, 90), FamilyOf("RSA").leaf.KeyPem()}) {
      EXPECT_TRUE(Has(Verdict(good, Pair(chain, key, type)), "InvalidValue: tls.key"));
    }
    for (const std::string& certificates :
         {std::string(), mid.Pem() + leaf.Pem(), leaf.Der(), chain.substr(0, chain.size() - 60)}) {
      EXPECT_TRUE(Has(Verdict(good, Pair(certificates, leaf.KeyPem(), type)), "tls.crt"));
    }
  }
}

TEST_F(Rules, AWorkingPairPassesInEveryUsualForm) {
  for (const Content& next : {Pair(renewed.Pem() + mid.Pem(), renewed.KeyPem()),
                              Pair(renewed.Pem() + mid.Pem() + root.Pem(), renewed.TraditionalKeyPem()),
                              Pair("Bag Attributes\n" + renewed.KeyPem() + renewed.Pem() + mid.Pem(),
                                   renewed.Pem() + renewed.KeyPem())}) {
    EXPECT_EQ(Verdict(good, next), "ok");
    EXPECT_TRUE(Assess(next, kNow).warnings.empty());
  }
}

TEST_F(Rules, WithNothingBetterABrokenValuePassesAndOnlyADeclaredTypeWarns) {
  EXPECT_EQ(Verdict(Pair("todo", "todo"), Pair(leaf.Pem(), "todo")), "ok");
  EXPECT_EQ(Assess(Pair("todo", "todo"), kNow).warnings.at(0).reason, kUnusableValue);
  EXPECT_TRUE(Assess(Pair("todo", "todo", "Opaque"), kNow).warnings.empty());
}

TEST_F(Rules, ARegistryLoginNeedsItsPassword) {
  const auto config = [](const std::string& login) {
    return Holding({{".dockerconfigjson", R"({"auths": {"r": )" + login + "}}"}},
                   "kubernetes.io/dockerconfigjson");
  };
  const auto auth = [&](const char* pair) { return config(R"({"auth": ")" + Base64Encode(pair) + "\"}"); };
  for (const Content& usable : {auth("ci:a:b"), config(R"({"username": "ci", "password": "pw"})"),
                                config(R"({"identitytoken": "t"})"),
                                config(R"({"username": "ci", "password": "pw"}, "helper": {})")}) {
    EXPECT_EQ(Verdict(auth("ci:pw"), usable), "ok");
  }
  for (const Content& broken :
       {auth("ci:"), auth("ci"), config("{}"), config(R"({"username": "ci", "password": 12345})"),
        config(R"({"username": "", "password": "pw"})"), config("\"ci:pw\""), config("{"),
        config(R"({"password": "pw"}, "other": {"username": "ci", "password": ""})")}) {
    EXPECT_TRUE(Has(Verdict(auth("ci:pw"), broken), "InvalidValue: .dockerconfigjson"));
  }
}

TEST_F(Rules, LoginsAndPemAreNotBlankedButOtherValuesMayBe) {
  const auto login = [](const char* password) {
    return Holding({{"username", "u"}, {"password", password}}, "kubernetes.io/basic-auth");
  };
  const auto ssh = [](const std::string& key) {
    return Holding({{"ssh-privatekey", key}}, "kubernetes.io/ssh-auth");
  };
  EXPECT_TRUE(Has(Verdict(login("pw"), login("")), "key password would become empty"));
  EXPECT_TRUE(Has(Verdict(ssh(leaf.KeyPem()), ssh("ssh-ed25519 AAAA")), "ssh-privatekey holds no"));
  EXPECT_TRUE(Has(Verdict(Holding({{"k", leaf.KeyPem()}}), Holding({{"k", "\n"}})), "would become empty"));
  EXPECT_TRUE(
      Has(Verdict(Holding({{"k", root.Pem()}}), Holding({{"k", mid.Pem().substr(0, 200)}})), "damaged"));
  EXPECT_EQ(Verdict(Holding({{"FLAG", "on"}}), Holding({{"FLAG", ""}})), "ok");
}

TEST_F(Rules, AnExpiredCertificateIsSeenInEveryForm) {
  const auto forms = [this](const Identity& each) {
    const std::string pfx = render::test::MakePfx(each.key, {each, mid});
    return std::vector{each.Pem() + mid.Pem(), each.Der(), pfx, Base64Encode(pfx)};
  };
  const std::vector<std::string> before = forms(leaf);
  const std::vector<std::string> after = forms(expired);
  for (size_t i = 0; i < before.size(); ++i) {
    EXPECT_TRUE(Has(Verdict(Holding({{"k", before[i]}}), Holding({{"k", after[i]}})), "key k expired at"))
        << i;
    EXPECT_EQ(Verdict(Holding({{"k", after[i]}}), Holding({{"k", before[i]}})), "ok") << i;
  }
}

TEST_F(Rules, AnExpiredIntermediateCountsButOneExpiredAuthorityInABundleDoesNot) {
  const Identity old_mid = Issue("Old CA", NewKey("P-256"), &root, kNow - 1000);
  const Identity under_it = Issue("shop.example", NewKey("P-256"), &old_mid);
  const Identity old_root = Issue("Old Root CA", NewKey("P-256"), nullptr, kNow - 1000);
  EXPECT_TRUE(Has(Verdict(good, Pair(under_it.Pem() + old_mid.Pem(), under_it.KeyPem())), "expired"));
  EXPECT_EQ(Verdict(Holding({{"ca", root.Pem()}}), Holding({{"ca", old_root.Pem() + root.Pem()}})), "ok");
}

TEST_F(Rules, ALeafAloneReplacesOnlyALeafAlone) {
  const Content alone = Pair(renewed.Pem(), renewed.KeyPem());
  EXPECT_TRUE(Has(Verdict(good, alone), "lacks the issuer"));
  EXPECT_EQ(Verdict(Pair(leaf.Pem(), leaf.KeyPem()), alone), "ok");
}

TEST_F(Rules, AChainKeepsItsIntermediatesButMayDropItsRoot) {
  const Identity sub = Issue("Sub CA", NewKey("P-256"), &mid);
  const Identity first = Issue("shop.example", NewKey("P-256"), &sub);
  const Identity second = Issue("shop.example", NewKey("P-256"), &sub);
  const Content whole = Holding({{"k", first.Pem() + sub.Pem() + mid.Pem() + root.Pem()}});
  EXPECT_EQ(Verdict(whole, Holding({{"k", second.Pem() + sub.Pem() + mid.Pem()}})), "ok");
  EXPECT_TRUE(Has(Verdict(whole, Holding({{"k", second.Pem() + sub.Pem()}})), "lacks the issuer"));
  Content misplaced = Pair(second.Pem() + sub.Pem(), second.KeyPem());
  misplaced.missing_issuer = true;
  EXPECT_TRUE(Has(Verdict(good, misplaced), "lacks the issuer"));
  EXPECT_EQ(Verdict(Pair(first.Pem() + sub.Pem(), first.KeyPem()), misplaced), "ok");
}

TEST_F(Rules, ATrustBundleTakesAnyAddition) {
  const Identity other = Issue("Other CA", NewKey("P-256"), nullptr);
  const std::string ours = mid.Pem() + root.Pem();
  for (const std::string& next : {ours + Issue("partner", NewKey("P-256"), &other).Pem(),
                                  Issue("Partner CA", NewKey("P-256"), &other).Pem() + ours,
                                  root.Pem() + Issue("Old CA", NewKey("P-256"), &root, kNow - 1000).Pem()}) {
    EXPECT_EQ(Verdict(Holding({{"ca", ours}}), Holding({{"ca", next}})), "ok");
  }
}

TEST_F(Rules, AFileKeepsItsKeyAndItsMatchingCertificate) {
  const auto after = [this](const std::string& next) {
    return Said(
        MayReplace(Holding({{"k", next}}), Holding({{"k", leaf.KeyPem() + leaf.Pem() + mid.Pem()}}), kNow));
  };
  EXPECT_EQ(after(mid.Pem() + renewed.Pem() + renewed.KeyPem()), "ok");
  EXPECT_TRUE(Has(after(renewed.Pem() + mid.Pem()), "would lose its PRIVATE KEY"));
  EXPECT_TRUE(Has(after("todo"), "would lose its PRIVATE KEY"));
  EXPECT_TRUE(Has(after(leaf.KeyPem() + renewed.Pem() + mid.Pem()), "matches none"));
  for (const std::string& encoded : {Base64Encode(leaf.KeyPem()), render::test::MakePfx(leaf.key, {leaf})})
    EXPECT_TRUE(Has(Verdict(Holding({{"k", encoded}}), Holding({{"k", ""}})), "would become empty"));
}

TEST_F(Rules, DatesAllowFiveMinutesAndSayWhenTheyChange) {
  EXPECT_EQ(Verdict(Password("1"), Password("2", {.from = kNow + 300})), "ok");
  EXPECT_EQ(Verdict(Password("1"), Password("2", {.until = kNow - 300})), "ok");
  EXPECT_TRUE(Has(Verdict(Password("1"), Password("2", {.from = kNow + 301})), "not yet valid"));
  EXPECT_TRUE(Has(Verdict(Password("1"), Password("2", {.until = kNow - 301})), "expired"));
  EXPECT_EQ(Assess(Password("2", {.from = kNow + 1000}), kNow).changes_at, kNow + 700);
}

TEST_F(Rules, AnInvalidObjectPassesUnlessItReplacesAValidValue) {
  const Validity over{.until = kNow - 1000};
  EXPECT_EQ(Verdict(Password("1", over), Password("2", over)), "ok");
  EXPECT_EQ(Verdict(Password("1"), Password("1", over)), "ok");
  EXPECT_EQ(Verdict(Holding({{"DB", "db2"}}), Password("2", over)), "ok");
  EXPECT_EQ(Verdict(Holding({{"OTHER", "x"}}), Password("2", over)), "ok");
  EXPECT_TRUE(Has(Verdict(Holding({{"DB", "by hand"}}), Password("2", over)), "expired"));
  EXPECT_TRUE(Has(Verdict(Password("1"), Password("1", over, "another")), "expired"));
}

TEST(Notices, NameEveryKeyInAsManyEventsAsItTakes) {
  const api::Versions none;
  Change change{&none, none};
  for (int i = 0; i < 500; ++i) change.removed_keys.push_back(fmt::format("KEY_{}_", i));
  std::string all;
  for (const Notice& notice : Describe(change)) {
    EXPECT_LE(notice.message.size(), 1024U);
    all += notice.message;
  }
  for (const std::string& key : change.removed_keys) EXPECT_NE(all.find(key), std::string::npos) << key;
}

}  // namespace
}  // namespace kvsync::gate
