#include <algorithm>

#include "base/encoding.h"
#include "tests/unit/inputs/harness.h"
#include "tests/unit/render/test_pki.h"

namespace kvsync::inputs::test {
namespace {

namespace made = render::test;

constexpr const char* kPem = "application/x-pem-file";
constexpr const char* kPfx = "application/x-pkcs12";

api::ObjectPtr Backing(std::string value, const char* content_type, bool backs_certificate = true) {
  return std::make_shared<api::VaultObject>(api::VaultObject{.name = "db",
                                                             .content_type = content_type,
                                                             .value = SecretBytes(std::move(value)),
                                                             .backs_certificate = backs_certificate});
}

// The file, or the error.
std::string File(const api::ObjectPtr& object, const std::string& options = "",
                 const std::string& type = "secret") {
  return FilesOf(ClassOf({fmt::format("objectName: db, objectType: {}, {}", type, options)}), {{object}})
      .begin()
      ->second;
}

std::string KeyFile(const std::string& jwk) { return File(Object(jwk, api::ObjectType::kKey), "", "key"); }

class Contents : public testing::Test {
 protected:
  const made::Family& family = made::FamilyOf("P-256");
  const made::Identity& leaf = family.leaf;
  const std::string chain = leaf.Pem() + family.intermediate.Pem() + family.root.Pem();
  const std::string pfx = made::MakePfx(leaf.key, {family.root, leaf, family.intermediate});
};

TEST_F(Contents, APlainSecretIsItsValueInAnyFormat) {
  for (const char* options : {"", "objectFormat: pfx", "objectFormat: PEM, objectEncoding: UTF-8"}) {
    EXPECT_EQ(File(Object(" a\r\nb"), options), " a\r\nb");
  }
}

TEST_F(Contents, APlainSecretIsDecodedOnRequest) {
  EXPECT_EQ(File(Object("AP8="), "objectEncoding: Base64"), std::string("\0\xFF", 2));
  EXPECT_EQ(File(Object("00fF"), "objectEncoding: HEX"), std::string("\0\xFF", 2));
  EXPECT_EQ(
      File(Object("hunter2!"), "objectEncoding: base64"),
      R"(InvalidValue: objects.array[0]: secret "db": not valid base64; correct the value, or remove objectEncoding)");
}

TEST_F(Contents, AContentTypeAloneDoesNotMakeACertificate) {
  EXPECT_EQ(File(Backing(Base64Encode(pfx), kPfx, false)), Base64Encode(pfx));
}

TEST_F(Contents, ACertificateStoredAsPemIsUnchangedInEitherFormat) {
  const std::string stored = family.root.Pem() + "note\n" + leaf.Pem() + leaf.KeyPem();
  EXPECT_EQ(File(Backing(stored, kPem)), stored);
  EXPECT_EQ(File(Backing(stored, kPem), "objectFormat: pfx"), stored);
}

TEST_F(Contents, APfxBecomesItsKeyThenItsChainWhateverItsOrder) {
  const std::array members{leaf, family.intermediate, family.root};
  std::array order{0, 1, 2};
  do {
    const std::string stored =
        made::MakePfx(leaf.key, {members[order[0]], members[order[1]], members[order[2]]});
    EXPECT_EQ(File(Backing(Base64Encode(stored), kPfx)), leaf.KeyPem() + chain);
  } while (std::next_permutation(order.begin(), order.end()));
}

TEST_F(Contents, OldAndNewCiphersOpenAlike) {
  for (const made::Cipher cipher : {made::Cipher::kRc2, made::Cipher::kTripleDes, made::Cipher::kAes}) {
    const std::string stored = made::MakePfx(leaf.key, {leaf, family.intermediate, family.root}, {cipher});
    EXPECT_EQ(File(Backing(Base64Encode(stored), kPfx)), leaf.KeyPem() + chain);
  }
}

TEST_F(Contents, CertificatesOutsideTheChainStayButNeverComeBeforeTheLeaf) {
  const made::Identity stray = made::Issue("Other CA", made::NewKey("P-256"), nullptr);
  EXPECT_EQ(File(Backing(Base64Encode(made::MakePfx(leaf.key, {leaf, stray, family.intermediate})), kPfx)),
            leaf.KeyPem() + leaf.Pem() + stray.Pem() + family.intermediate.Pem());
  EXPECT_EQ(File(Backing(Base64Encode(made::MakePfx(leaf.key, {stray, family.intermediate, leaf})), kPfx)),
            leaf.KeyPem() + leaf.Pem() + family.intermediate.Pem() + stray.Pem());
}

TEST_F(Contents, ACrossSignedPfxKeepsItsOrderIfThatStartsWithTheLeaf) {
  const made::Identity old = made::Issue("Old CA", made::NewKey("P-256"), nullptr);
  const made::Identity cross = made::Issue("Root CA", family.root.key, &old);
  const auto file_of = [&](const std::vector<made::Identity>& stored) {
    return File(Backing(Base64Encode(made::MakePfx(leaf.key, stored)), kPfx));
  };
  EXPECT_EQ(file_of({leaf, family.intermediate, family.root, cross}), leaf.KeyPem() + chain + cross.Pem());
  EXPECT_EQ(file_of({family.root, cross, family.intermediate, leaf}),
            leaf.KeyPem() + leaf.Pem() + family.intermediate.Pem() + cross.Pem() + family.root.Pem());
}

TEST_F(Contents, AConvertedFileHasAllThatIsStoredOrFails) {
  const made::Identity stray = made::Issue("Other CA", made::NewKey("P-256"), nullptr);
  const auto as_pem = [&](const made::PfxOptions& options) {
    return File(Backing(Base64Encode(made::MakePfx(leaf.key, {leaf}, options)), kPfx));
  };
  EXPECT_EQ(as_pem({.further_keys = {stray.key}}), leaf.KeyPem() + stray.KeyPem() + leaf.Pem());
  EXPECT_TRUE(Has(as_pem({.secret_bag = true}), R"(cannot be converted whole: the PFX bag "secretBag")"));

  const auto as_pfx = [&](const std::string& more) {
    return File(Backing(leaf.KeyPem() + chain + more, kPem), "objectFormat: pfx, objectEncoding: base64");
  };
  EXPECT_EQ(made::OpenPfx(as_pfx(stray.Pem())), leaf.KeyPem() + chain + stray.Pem());
  EXPECT_TRUE(Has(as_pfx(stray.KeyPem()), "cannot be converted whole: private key 2"));
}

TEST_F(Contents, APfxWithoutAKeyGivesItsCertificates) {
  EXPECT_EQ(
      File(Backing(Base64Encode(made::MakePfx(nullptr, {family.root, family.intermediate, leaf})), kPfx)),
      chain);
}

TEST_F(Contents, FormatPfxGivesBase64AndWithThatEncodingTheBinary) {
  EXPECT_EQ(File(Backing(Base64Encode(pfx), kPfx), "objectFormat: PFX"), Base64Encode(pfx));
  EXPECT_EQ(File(Backing(Base64Encode(pfx), kPfx), "objectFormat: pfx, objectEncoding: base64"), pfx);
}

TEST_F(Contents, ACertificateStoredAsPemCanBeHadAsABinaryPfx) {
  EXPECT_EQ(
      made::OpenPfx(File(Backing(leaf.KeyPem() + chain, kPem), "objectFormat: pfx, objectEncoding: base64")),
      leaf.KeyPem() + chain);
}

TEST_F(Contents, ACertificateThatEndsUpAsPemCannotBeDecoded) {
  for (const api::ObjectPtr& object : {Backing(Base64Encode(pfx), kPfx), Backing(chain, kPem)}) {
    for (const char* options : {"objectEncoding: base64", "objectEncoding: hex"}) {
      EXPECT_TRUE(Has(File(object, options), "for a binary PFX set objectFormat pfx"));
    }
  }
}

TEST_F(Contents, ACertificateOfAnotherContentTypeOrWithDamageIsAnError) {
  EXPECT_TRUE(Has(File(Backing(chain, "text/plain")), "its content type is neither"));
  EXPECT_TRUE(Has(File(Backing(Base64Encode(pfx.substr(0, 200)), kPfx)), "InvalidValue: objects.array[0]"));
}

TEST_F(Contents, ACertIsItsLeafAsPem) {
  for (const char* options : {"", "objectFormat: PFX"}) {
    EXPECT_EQ(File(Object(leaf.Der(), api::ObjectType::kCertificate), options, "cert"), leaf.Pem());
  }
}

// In these SubjectPublicKeyInfos the numbers lie at known distances from the end.
TEST_F(Contents, AKeyIsItsPublicHalfAsPem) {
  const auto tail = [](const std::string& pem, size_t from_end, size_t size) {
    const size_t start = pem.find('\n');
    const std::string der = Base64Decode(pem.substr(start, pem.find("-----END") - start)).value_or("");
    return Base64UrlEncode(der.substr(der.size() - from_end, size));
  };
  const std::string rsa = made::FamilyOf("RSA").leaf.PublicKeyPem();
  const std::string ec = leaf.PublicKeyPem();
  for (const char* suffix : {"", "-HSM"}) {
    EXPECT_EQ(KeyFile(fmt::format(R"({{"kty":"RSA{}","n":"{}","e":"AQAB"}})", suffix, tail(rsa, 261, 256))),
              rsa);
    EXPECT_EQ(KeyFile(fmt::format(R"({{"kty":"EC{}","crv":"P-256","x":"{}","y":"{}"}})", suffix,
                                  tail(ec, 64, 32), tail(ec, 32, 32))),
              ec);
  }
  EXPECT_TRUE(Has(KeyFile(R"({"kty":"oct-HSM"})"), "use an RSA or EC key"));
}

}  // namespace
}  // namespace kvsync::inputs::test
