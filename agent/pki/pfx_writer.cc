#include "pki/pfx.h"

#include <openssl/pkcs12.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/digest.h"
#include "base/text.h"

namespace kvsync::pki {
namespace {

using Bag = Owned<PKCS12_SAFEBAG, PKCS12_SAFEBAG_free>;
void FreeBagList(STACK_OF(PKCS12_SAFEBAG) * list) { sk_PKCS12_SAFEBAG_free(list); }
void FreeSafeList(STACK_OF(PKCS7) * list) { sk_PKCS7_free(list); }

Failure CannotWrite() { return InvalidValue("OpenSSL cannot write this as a PFX; use PEM"); }

struct Protection {
  std::string salt;
  int iterations;
  const EVP_MD* hash;
  SecretBytes password;
};

Result<SecretBytes> Pack(const std::vector<Bag>& bags, Protection protection) {
  const Owned<STACK_OF(PKCS12_SAFEBAG), FreeBagList> bag_list(sk_PKCS12_SAFEBAG_new_null());
  for (const Bag& bag : bags) {
    if (!bag || sk_PKCS12_SAFEBAG_push(bag_list.get(), bag.get()) <= 0) return CannotWrite();
  }
  const Owned<PKCS7, PKCS7_free> safe(PKCS12_pack_p7data(bag_list.get()));
  const Owned<STACK_OF(PKCS7), FreeSafeList> safe_list(sk_PKCS7_new_null());
  if (!safe || sk_PKCS7_push(safe_list.get(), safe.get()) <= 0) return CannotWrite();
  const Owned<PKCS12, PKCS12_free> pfx(PKCS12_add_safes(safe_list.get(), 0));
  const std::string_view password = protection.password.empty() ? "" : protection.password.Reveal();
  if (!pfx ||
      PKCS12_set_mac(pfx.get(), password.data(), static_cast<int>(password.size()),
                     reinterpret_cast<unsigned char*>(protection.salt.data()),
                     static_cast<int>(protection.salt.size()), protection.iterations, protection.hash) != 1)
    return CannotWrite();
  return ToDer(i2d_PKCS12, pfx.get());
}

bool SetAlias(const Bag& bag, std::string_view alias) {
  return alias.empty() ||
         PKCS12_add_friendlyname_utf8(bag.get(), alias.data(), static_cast<int>(alias.size())) == 1;
}

Result<SecretBytes> PackWithKey(Bag key, const Chain& chain, std::string_view alias,
                                const Protection& protection) {
  std::vector<Bag> bags;
  bags.push_back(std::move(key));
  for (const Certificate& each : chain.certificates)
    bags.emplace_back(PKCS12_SAFEBAG_create_cert(each.get()));
  // A shared id pairs the key with the leaf.
  std::array<unsigned char, 4> key_id{1};
  for (size_t i = 0; i < std::min<size_t>(2, bags.size()); ++i) {
    if (!bags[i] || PKCS12_add_localkeyid(bags[i].get(), key_id.data(), key_id.size()) != 1 ||
        !SetAlias(bags[i], alias))
      return CannotWrite();
  }
  return Pack(bags, protection);
}

// The salt is a hash of the certificates, which are in the file for all to see. So it differs between files,
// and says nothing of the password.
Result<Protection> ProtectionFor(const std::vector<Certificate>& certificates, std::string_view password,
                                 WorkLimit& work_limit) {
  constexpr int kIterations = 10'000;
  if (!std::ranges::all_of(password, [](char c) { return c >= ' ' && c <= '~'; }))
    return InvalidValue(
        "the password has a line break or a character outside ASCII, with which Java cannot open the file");
  KVSYNC_TRY(work_limit.SpendOnCertificates(int64_t{2} * kIterations));
  Digest digest;
  for (const Certificate& each : certificates) digest.Add(ToDer(i2d_X509, each.get()).Reveal());
  return Protection{HashOf("SHA256", digest.Sha256()), kIterations, EVP_sha256(),
                    SecretBytes(std::string(password))};
}

}  // namespace

// With an empty password the encryption hides nothing; it is there because Java and Windows expect it. So the
// salt can be fixed, and the algorithms are those that every reader knows.
Result<SecretBytes> WritePfx(const Chain& chain) {
  Protection protection{{"kvsync\0\0", 8}, PKCS12_DEFAULT_ITER, EVP_sha1()};
  const Owned<PKCS8_PRIV_KEY_INFO, PKCS8_PRIV_KEY_INFO_free> key(EVP_PKEY2PKCS8(chain.key.get()));
  if (!key) return CannotWrite();
  Bag bag(PKCS12_SAFEBAG_create_pkcs8_encrypt(
      NID_pbe_WithSHA1And3_Key_TripleDES_CBC, "", 0, reinterpret_cast<unsigned char*>(protection.salt.data()),
      static_cast<int>(protection.salt.size()), protection.iterations, key.get()));
  return PackWithKey(std::move(bag), chain, "", protection);
}

Result<SecretBytes> WriteKeystore(const Chain& chain, std::string_view alias, std::string_view password,
                                  WorkLimit& work_limit) {
  const ErrorScope errors;
  if (!chain.key || chain.certificates.empty())
    return InvalidValue(
        "a keystore needs a certificate and its private key, which must be exportable and not encrypted");
  const Protection protection = KVSYNC_UNWRAP(ProtectionFor(chain.certificates, password, work_limit));
  std::string salt = HashOf("SHA256", "key" + protection.salt);
  std::string vector = HashOf("SHA256", "vector" + protection.salt);
  Owned<X509_ALGOR, X509_ALGOR_free> scheme(PKCS5_pbe2_set_iv(
      EVP_aes_256_cbc(), protection.iterations, reinterpret_cast<unsigned char*>(salt.data()),
      static_cast<int>(salt.size()), reinterpret_cast<unsigned char*>(vector.data()), NID_hmacWithSHA256));
  const Owned<PKCS8_PRIV_KEY_INFO, PKCS8_PRIV_KEY_INFO_free> key(EVP_PKEY2PKCS8(chain.key.get()));
  if (!scheme || !key) return CannotWrite();
  Owned<X509_SIG, X509_SIG_free> encrypted(PKCS8_set0_pbe(
      password.empty() ? "" : password.data(), static_cast<int>(password.size()), key.get(), scheme.get()));
  if (!encrypted) return CannotWrite();
  std::ignore = scheme.release();
  return PackWithKey(Bag(PKCS12_SAFEBAG_create0_pkcs8(encrypted.release())), chain, alias, protection);
}

Result<SecretBytes> WriteTruststore(const std::vector<Certificate>& certificates, std::string_view password,
                                    WorkLimit& work_limit) {
  // Java passes over a certificate that lacks this attribute, and keeps one for each alias.
  constexpr const char* kTrustedUsage = "2.16.840.1.113894.746875.1.1";
  const ErrorScope errors;
  const Protection protection = KVSYNC_UNWRAP(ProtectionFor(certificates, password, work_limit));
  const auto* any_usage = reinterpret_cast<const unsigned char*>(OBJ_nid2obj(NID_anyExtendedKeyUsage));
  std::vector<Bag> bags;
  std::map<std::string, int> namesakes;
  for (const Certificate& each : certificates) {
    std::string alias = Lower(NameText(X509_get_subject_name(each.get()), XN_FLAG_RFC2253));
    if (const int count = ++namesakes[alias]; count > 1 || alias.empty()) alias += fmt::format(" #{}", count);
    const Bag& bag = bags.emplace_back(PKCS12_SAFEBAG_create_cert(each.get()));
    if (!bag || !SetAlias(bag, alias) ||
        PKCS12_add1_attr_by_txt(bag.get(), kTrustedUsage, V_ASN1_OBJECT, any_usage, -1) != 1)
      return CannotWrite();
  }
  return Pack(bags, protection);
}

}  // namespace kvsync::pki
