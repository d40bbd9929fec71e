// Whatever a PEM text or a PFX holds is delivered, or named in an error or an omission.

#include <algorithm>
#include <array>
#include <random>

#include "base/encoding.h"
#include "harness.h"
#include "test_pki.h"
#include "tests/support/results.h"

namespace kvsync::render::test {
namespace {

using api::Format;
using api::Part;
using kvsync::test::Has;
using Omissions = std::vector<api::Bundle::Omission>;

Result<api::Bundle> BundleOf(api::Entry entry, const std::string& stored, const std::string& source = "") {
  entry.key = "out";
  api::SecretSpec spec{.entries = {std::move(entry)}};
  if (!source.empty()) {
    spec.target.templated = std::make_shared<api::Template>(Templates({{"out", source}}));
  }
  return Render(spec, {{Object(stored)}});
}

Omissions OmissionsOf(const api::Entry& entry, const std::string& stored, const std::string& source = "") {
  return Must(BundleOf(entry, stored, source)).omissions;
}

std::string PemOf(const std::vector<Identity>& certificates) {
  std::string pem;
  for (const Identity& each : certificates) pem += each.Pem();
  return pem;
}

class CertificateFiles : public testing::Test {
 protected:
  Outcome Tls(const std::string& stored) const { return RenderEntry(tls_, stored); }

  const api::Entry tls_{.kind = Kind::kTls};
  const Identity& leaf_ = FamilyOf("P-256").leaf;
  const Identity& mid_ = FamilyOf("P-256").intermediate;
  const Identity& root_ = FamilyOf("P-256").root;
  const Identity old_ = Issue("Old CA", NewKey("P-256"), nullptr);
  const Identity cross_ = Issue("Root CA", root_.key, &old_);
  const Identity other_ = Issue("Other CA", NewKey("P-256"), &old_);
  const std::string key_ = leaf_.KeyPem();
  const std::string pair_ = key_ + leaf_.Pem();
  const StringMap whole_{{"tls.crt", PemOf({leaf_, mid_})}, {"tls.key", key_}, {"ca.crt", root_.Pem()}};
};

TEST_F(CertificateFiles, ACrossSignedRootServesClientsOfEitherRootFromEveryOrder) {
  const std::array members{leaf_, mid_, cross_, root_};
  const std::string served = PemOf({leaf_, mid_, cross_});
  EXPECT_TRUE(Handshake(served, key_, old_.Pem()));
  EXPECT_TRUE(Handshake(served, key_, root_.Pem()));
  EXPECT_TRUE(Handshake(served + root_.Pem(), key_, old_.Pem()));
  std::array order{0, 1, 2, 3};
  do {
    const std::vector chain{members[order[0]], members[order[1]], members[order[2]], members[order[3]]};
    for (const std::string& stored : {key_ + PemOf(chain), MakePfx(leaf_.key, chain)}) {
      EXPECT_EQ(Must(Tls(stored)),
                (StringMap{{"tls.crt", served}, {"tls.key", key_}, {"ca.crt", root_.Pem()}}));
      EXPECT_EQ(Must(RenderValue({.part = Part::kChain}, stored)), served + root_.Pem());
    }
  } while (std::next_permutation(order.begin(), order.end()));
}

TEST_F(CertificateFiles, EveryOutputKeepsTheCrossSignedRoot) {
  const std::string stored = pair_ + PemOf({mid_, root_, cross_});
  const std::string chain = PemOf({leaf_, mid_, cross_, root_});
  EXPECT_EQ(Must(RenderValue({.part = Part::kBundle}, stored)), key_ + chain);
  EXPECT_EQ(OpenPfx(Must(RenderValue({.format = Format::kPfx}, stored))), key_ + chain);
  EXPECT_EQ(Must(RenderTemplate("{{ pkcs12cert .a }}", {{"a", stored}})), chain);
  EXPECT_EQ(OmissionsOf(tls_, stored), Omissions());
}

TEST_F(CertificateFiles, CaCrtHasEveryRootThatAPathReaches) {
  EXPECT_EQ(
      Must(Tls(pair_ + PemOf({old_, cross_, root_, mid_}))),
      (StringMap{
          {"tls.crt", PemOf({leaf_, mid_, cross_})}, {"tls.key", key_}, {"ca.crt", PemOf({root_, old_})}}));
}

TEST_F(CertificateFiles, OfTwoIntermediatesTheOneUnderAStoredRootComesFirst) {
  const Identity longer = Issue("Issuing CA", mid_.key, &old_, kNotAfter + 9);
  StringMap tls = Must(Tls(pair_ + PemOf({longer, mid_, root_})));
  EXPECT_EQ(tls["tls.crt"], PemOf({leaf_, mid_, longer}));
  EXPECT_TRUE(Handshake(tls["tls.crt"], key_, tls["ca.crt"]));
}

TEST_F(CertificateFiles, ARenewedIssuerTakesThePlaceOfTheOneBefore) {
  const std::string stored = pair_ + PemOf({Issue("Issuing CA", mid_.key, &root_, 9),
                                            Issue("Root CA", root_.key, nullptr, 9), mid_, root_});
  EXPECT_EQ(Must(Tls(stored)), whole_);
  const Omissions omissions = OmissionsOf(tls_, stored);
  ASSERT_EQ(omissions.size(), 2);
  EXPECT_TRUE(Has(omissions[0].message, R"("CN=Issuing CA" is left out, as another for the same key)"));
  EXPECT_TRUE(Has(omissions[1].message, R"("CN=Root CA" is left out)"));
}

TEST_F(CertificateFiles, AWrongIntermediateIsNamedWithTheMissingOne) {
  const std::string what = R"(the certificate "CN=Other CA" is left out, as it is not in the leaf's chain)";
  const std::string lack = R"(, which lacks the issuer "CN=Issuing CA")";
  const std::string both = what + lack;
  for (const std::string& stored : {pair_ + other_.Pem(), MakePfx(leaf_.key, {leaf_, other_})}) {
    EXPECT_EQ(OmissionsOf(tls_, stored), (Omissions{{R"(spec.dataFrom[0]: secret "app": )" + both, true}}));
    for (const Part part : {Part::kChain, Part::kBundle}) {
      EXPECT_EQ(OmissionsOf({.part = part}, stored),
                (Omissions{{R"(spec.data[0]: secret "app": )" + both, true}}));
    }
    EXPECT_EQ(OmissionsOf({}, stored, "{{ pkcs12cert .out }}{{ pkcs12cert .out }}"),
              (Omissions{{"spec.target.template: " + both, true}}));
  }
  EXPECT_EQ(OmissionsOf({.format = Format::kPfx}, pair_ + other_.Pem()).size(), 1);
  EXPECT_EQ(OmissionsOf(tls_, pair_ + PemOf({mid_, root_, other_})),
            (Omissions{{R"(spec.dataFrom[0]: secret "app": )" + what, false}}));
}

TEST_F(CertificateFiles, WhatTheSpecDoesNotSelectIsNoOmission) {
  const std::string stored = pair_ + other_.Pem();
  for (const api::Entry& entry :
       {api::Entry{}, {.part = Part::kLeaf}, {.format = Format::kDer}, {.part = Part::kPrivateKey}}) {
    EXPECT_EQ(OmissionsOf(entry, stored), Omissions());
  }
  EXPECT_EQ(OmissionsOf({}, stored, "{{ pkcs12key .out }}"), Omissions());
  EXPECT_EQ(OmissionsOf({.part = Part::kChain}, pair_ + other_.KeyPem()), Omissions());
  EXPECT_EQ(OmissionsOf({.format = Format::kPfx}, MakePfx(leaf_.key, {leaf_, other_})), Omissions());
  EXPECT_EQ(OmissionsOf(tls_, Armored("EC PARAMETERS", "curve") + pair_ + pair_ + mid_.Pem()), Omissions());
}

TEST_F(CertificateFiles, SurplusKeysAndOtherBlocksAreNamedAndDoNotMakeAChainIncomplete) {
  for (const auto& [stored, words] : StringMap{
           {pair_ + other_.KeyPem(), "private key 2 (PRIVATE KEY) is left out, as it is not the leaf's"},
           {other_.KeyPem("hunter2") + pair_, "private key 1 (ENCRYPTED PRIVATE KEY) is left out"},
           {pair_ + Armored("DH PARAMETERS", "prime"), R"(the block "DH PARAMETERS" is left out)"},
           {MakePfx(leaf_.key, {leaf_}, {.secret_bag = true}), R"(the PFX bag "secretBag" is left out)"}}) {
    const Omissions omissions = OmissionsOf(tls_, stored);
    ASSERT_EQ(omissions.size(), 1) << words;
    EXPECT_TRUE(Has(omissions[0].message, words));
    EXPECT_FALSE(omissions[0].missing_issuer);
  }
}

TEST_F(CertificateFiles, IssuersAreReadUnderEveryLabelThatHoldsCertificates) {
  const std::string pkcs7 = MakePkcs7({root_, mid_});
  for (const std::string& issuers :
       {Armored("PKCS7", pkcs7), Armored("CMS", pkcs7), Armored("PKCS #7 SIGNED DATA", pkcs7),
        Armored("CERTIFICATE", pkcs7), root_.TrustedPem() + mid_.TrustedPem(),
        Armored("TRUSTED CERTIFICATE", root_.Der()) + Armored("X509 CERTIFICATE", mid_.Der()),
        Armored("X.509 CERTIFICATE", root_.Der()) + mid_.Pem(),
        Armored("CERTIFICATE", root_.Der() + mid_.Der())}) {
    EXPECT_EQ(Must(Tls(pair_ + issuers)), whole_);
    EXPECT_EQ(Must(RenderTemplate(R"({{ filterPEM "CERTIFICATE" .a }})", {{"a", pair_ + issuers}})),
              PemOf({leaf_, root_, mid_}));
  }
  for (const std::string& der :
       {MakePkcs7({root_, leaf_, mid_}), mid_.Der() + leaf_.Der() + root_.Der() + "\n"}) {
    EXPECT_EQ(Must(RenderValue({.part = Part::kChain}, Base64Encode(der))), PemOf({leaf_, mid_, root_}));
  }
}

TEST_F(CertificateFiles, ABlockThatIsNotUnderstoodIsAnErrorThatNamesItsLabel) {
  for (const char* label : {"ATTRIBUTE CERTIFICATE", "certificate", "CA-BUNDLE", "OPENSSH PRIVATE KEY",
                            "PKCS7", "TRUSTED CERTIFICATE"}) {
    EXPECT_TRUE(BadValue(Tls(pair_ + Armored(label, "hunter2")), {label}));
  }
  EXPECT_TRUE(BadValue(Tls(pair_ + Armored("CERTIFICATE", mid_.Der() + "hunter2")),
                       {"CERTIFICATE", "after its end"}));
}

TEST_F(CertificateFiles, ABlockWithADamagedFirstOrLastLineDoesNotPassForAComment) {
  const std::string begin = "-----BEGIN CERTIFICATE-----";
  for (const std::string& damaged :
       {Replaced(mid_.Pem(), begin, ""), Replaced(mid_.Pem(), "-----", "----"),
        Replaced(mid_.Pem(), "-----", "—–"), Replaced(mid_.Pem(), "BEGIN ", "BEGIN\n")}) {
    EXPECT_TRUE(BadValue(Tls(pair_ + damaged), {"block 3", "BEGIN line"}));
    EXPECT_TRUE(BadValue(Tls(pair_ + damaged + root_.Pem()), {"block 3", "BEGIN line"}));
  }
  EXPECT_TRUE(BadValue(Tls(key_ + Replaced(leaf_.Pem(), "-----END CERTIFICATE-----", "") + mid_.Pem()),
                       {"block 2", "no END"}));
  const std::string comments = "# BEGIN CA-BUNDLE\n----- BEGIN CHAIN -----\n";
  EXPECT_EQ(Must(Tls(comments + pair_ + comments + PemOf({mid_, root_}))), whole_);
  EXPECT_EQ(Must(Tls(Replaced(pair_ + PemOf({mid_, root_}), "-----\n-----", "-----"))), whole_);
}

TEST_F(CertificateFiles, APfxThatCertutilWrappedIsRead) {
  const std::string pfx = MakePfx(leaf_.key, {root_, leaf_, mid_});
  const std::string wrapped = SavedOnWindows(Armored("CERTIFICATE", pfx));
  for (const std::string& stored : {wrapped, Base64Encode(wrapped), Armored("PKCS12", pfx)}) {
    EXPECT_EQ(Must(Tls(stored)), whole_);
    EXPECT_EQ(Must(RenderValue({.format = Format::kPfx}, stored)), pfx);
  }
  // The key must not go out under the label of a certificate.
  EXPECT_EQ(Must(RenderTemplate(R"({{ filterPEM "CERTIFICATE" .a }})", {{"a", wrapped}})),
            PemOf({root_, leaf_, mid_}));
  const std::string locked = Armored("CERTIFICATE", MakePfx(leaf_.key, {leaf_}, {.password = "hunter2"}));
  EXPECT_TRUE(BadValue(Tls(locked), {"protected by a password"}));
  EXPECT_EQ(Must(RenderTemplate(R"({{ pkcs12keyPass "hunter2" .a }})", {{"a", locked}})), key_);
}

TEST_F(CertificateFiles, APfxNeedNotGiveItsLengthAndMayBePadded) {
  const std::string pfx = MakePfx(leaf_.key, {root_, leaf_, mid_});
  ASSERT_EQ(pfx.substr(0, 2), "\x30\x82");
  EXPECT_EQ(Must(Tls("\x30\x80" + pfx.substr(4) + std::string(2, '\0'))), whole_);
  EXPECT_EQ(Must(Tls(pfx + std::string(9, '\0'))), whole_);
}

TEST_F(CertificateFiles, TheCompatibleFormatOpensOnlyTheSecretOfACertificate) {
  const std::string pfx = Base64Encode(MakePfx(leaf_.key, {other_, leaf_}));
  const api::SecretSpec spec{.entries = {{.format = Format::kCompatible, .key = "out"}}};
  for (const bool backs : {true, false}) {
    const auto object = std::make_shared<api::VaultObject>(api::VaultObject{
        .content_type = "application/x-pkcs12", .value = SecretBytes(pfx), .backs_certificate = backs});
    EXPECT_EQ(Must(RenderSpec(spec, {{object}}))["out"], backs ? pair_ + other_.Pem() : pfx);
  }
  EXPECT_EQ(Must(RenderValue({.format = Format::kCompatible}, " hunter2\n")), " hunter2\n");
  EXPECT_TRUE(
      BadSpec(RenderValue({.part = Part::kBundle, .format = Format::kCompatible}, ""), {"part: chain"}));
}

// Something that a file holds.
struct Stored {
  std::string delivered;  // what an output has if it is delivered; empty if it cannot be
  std::string name;       // what a message has if it is named
};

// A file of the leaf, its key, and a random choice of other things in random forms and order.
class RandomFiles : public CertificateFiles {
 protected:
  struct File {
    std::string text;
    std::vector<Stored> contents;
    std::string fault;  // if it cannot be read, what the error must name
  };

  bool OneIn(unsigned count) { return random_() % count == 0; }

  std::vector<Identity> ChooseCertificates(File& file) {
    std::vector<Identity> chosen;
    for (const auto& [identity, name] : pool_) {
      if (!chosen.empty() && OneIn(2)) continue;
      chosen.insert(chosen.end(), OneIn(8) ? 2 : 1, identity);
      file.contents.push_back({identity.Pem(), fmt::format(R"(certificate "CN={}" is)", name)});
    }
    std::shuffle(chosen.begin(), chosen.end(), random_);
    return chosen;
  }

  File Pem() {
    File file;
    std::vector<std::string> blocks{OneIn(2) ? key_ : leaf_.TraditionalKeyPem()};
    std::vector<Identity> packed;
    for (const Identity& each : ChooseCertificates(file)) {
      if (OneIn(3)) {
        packed.push_back(each);
      } else {
        blocks.push_back(OneIn(3) ? each.TrustedPem() : each.Pem());
      }
    }
    if (!packed.empty()) {
      blocks.push_back(OneIn(3) ? Armored("CERTIFICATE", MakePfx(nullptr, packed))
                                : Armored("PKCS7", MakePkcs7(packed)));
    }
    for (const char* label : {"X509 CRL", "DH PARAMETERS", "PUBLIC KEY", "CERTIFICATE REQUEST"}) {
      if (!OneIn(6)) continue;
      blocks.push_back(Armored(label, "hunter2"));
      file.contents.push_back({"", label});
    }
    if (OneIn(4)) {
      blocks.push_back(spare_.KeyPem());
      file.contents.push_back({"", "private key "});
    }
    if (OneIn(10)) {
      file.fault = "SOMETHING ELSE";
      blocks.push_back(Armored(file.fault, "hunter2"));
    }
    std::shuffle(blocks.begin(), blocks.end(), random_);
    for (const std::string& block : blocks) file.text += (OneIn(4) ? "Bag Attributes\n" : "") + block;
    if (OneIn(4)) file.text = SavedOnWindows(file.text);
    return file;
  }

  File Pfx() {
    File file;
    PfxOptions options{.safe_per_certificate = OneIn(2), .secret_bag = OneIn(4)};
    if (options.secret_bag) file.contents.push_back({"", "secretBag"});
    if (OneIn(4)) {
      options.further_keys = {spare_.key};
      file.contents.push_back({"", "private key "});
    }
    const std::string pfx = MakePfx(leaf_.key, ChooseCertificates(file), options);
    file.text = OneIn(3) ? Armored("CERTIFICATE", pfx) : Base64Encode(pfx);
    return file;
  }

  static void ExpectAllAccountedFor(const File& file, const std::vector<api::Entry>& entries) {
    const Result<api::Bundle> bundle =
        Render({.entries = entries}, api::Fetched(entries.size(), {Object(file.text)}));
    if (!file.fault.empty()) {
      EXPECT_TRUE(BadValue(bundle, {file.fault}));
      return;
    }
    ASSERT_TRUE(bundle) << bundle.error().message();
    std::string delivered;
    for (const auto& [key, value] : bundle->data) delivered += value.Reveal();
    std::string said;
    for (const api::Bundle::Omission& omission : bundle->omissions) said += omission.message + "\n";
    for (const Stored& each : file.contents) {
      if (each.delivered.empty() || !Has(delivered, each.delivered)) {
        EXPECT_TRUE(Has(said, each.name));
      }
    }
    EXPECT_FALSE(Has(said, "hunter2"));
  }

  void Check(const File& file) const {
    ExpectAllAccountedFor(file, {tls_});
    ExpectAllAccountedFor(file, {{.part = Part::kBundle, .key = "bundle"}});
    ExpectAllAccountedFor(file,
                          {{.part = Part::kChain, .format = Format::kCompatible, .key = "tls.crt"},
                           {.part = Part::kPrivateKey, .format = Format::kCompatible, .key = "tls.key"}});
    if (!file.fault.empty()) return;
    // Whichever root the stored certificates lead to, a client that trusts only that one is served.
    const auto holds = [&](const Identity& each) {
      return std::ranges::count(file.contents, each.Pem(), &Stored::delivered) > 0;
    };
    const std::string served = Must(Tls(file.text))["tls.crt"];
    EXPECT_EQ(Handshake(served, key_, root_.Pem()), holds(mid_));
    EXPECT_EQ(Handshake(served, key_, old_.Pem()), holds(mid_) && holds(cross_));
  }

  const Identity spare_ = Issue("spare.example", NewKey("P-256"), &mid_);
  const std::vector<std::pair<Identity, std::string>> pool_{
      {leaf_, "shop.example"},
      {mid_, "Issuing CA"},
      {root_, "Root CA"},
      {cross_, "Root CA"},
      {old_, "Old CA"},
      {other_, "Other CA"},
      {Issue("shop.example", leaf_.key, &mid_, kNotAfter - 9), "shop.example"},
      {Issue("Issuing CA", NewKey("P-256"), &root_), "Issuing CA"}};
  std::mt19937 random_{1};  // NOLINT(bugprone-random-generator-seed): repeatable
};

TEST_F(RandomFiles, EachBlockOfAPemIsDeliveredOrNamed) {
  for (int round = 0; round < 60 && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    Check(Pem());
  }
}

TEST_F(RandomFiles, EachBagOfAPfxIsDeliveredOrNamed) {
  for (int round = 0; round < 30 && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    Check(Pfx());
  }
}

}  // namespace
}  // namespace kvsync::render::test
