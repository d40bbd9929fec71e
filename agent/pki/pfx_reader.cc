#include "pki/pfx.h"

#include <openssl/pkcs12.h>
#include <openssl/provider.h>

#include <array>

#include "base/der.h"
#include "base/text.h"

namespace kvsync::pki {
namespace {

constexpr int kMaxNesting = 8;

using Bags = STACK_OF(PKCS12_SAFEBAG);
void FreeBags(Bags* bags) { sk_PKCS12_SAFEBAG_pop_free(bags, PKCS12_SAFEBAG_free); }
void FreeSafes(STACK_OF(PKCS7) * safes) { sk_PKCS7_pop_free(safes, PKCS7_free); }

// The command-line archive brings its own copy of OpenSSL's modules, and names their folder.
OSSL_PROVIDER* LoadLegacyProvider(OSSL_LIB_CTX* context) {
  if (const std::string modules = Env("KVSYNC_OPENSSL_MODULES"); !modules.empty())
    OSSL_PROVIDER_set_default_search_path(context, modules.c_str());
  return OSSL_PROVIDER_load(context, "legacy");
}

// Old files need RC2 and the like. A context of their own keeps those ciphers away from TLS.
struct Ciphers {
  static const Ciphers& Get() {
    static const Ciphers kCiphers;
    return kCiphers;
  }

  Owned<OSSL_LIB_CTX, OSSL_LIB_CTX_free> context{OSSL_LIB_CTX_new()};
  Owned<OSSL_PROVIDER, OSSL_PROVIDER_unload> modern{OSSL_PROVIDER_load(context.get(), "default")};
  Owned<OSSL_PROVIDER, OSSL_PROVIDER_unload> legacy{LoadLegacyProvider(context.get())};
};

Failure Damaged() { return InvalidValue("the PFX is damaged; export it again"); }

Failure Unsupported() {
  return InvalidValue("the PFX uses a kind of encryption that kvsync cannot read; export it again with AES");
}

template <typename T, auto Free>
Owned<T, Free> Parameters(const X509_ALGOR* algorithm, const ASN1_ITEM* type) {
  return Owned<T, Free>(static_cast<T*>(ASN1_TYPE_unpack_sequence(type, algorithm->parameter)));
}

class Reader {
 public:
  Reader(std::string_view password, WorkLimit& work_limit)
      : password_(password.empty() ? "" : password.data()),
        password_size_(static_cast<int>(password.size())),
        work_limit_(work_limit) {}

  Result<Blocks> Read(PKCS12& pfx) {
    KVSYNC_TRY(CheckMac(pfx));
    const Owned<STACK_OF(PKCS7), FreeSafes> safes(PKCS12_unpack_authsafes(&pfx));
    if (!safes) return Damaged();
    for (int i = 0; i < sk_PKCS7_num(safes.get()); ++i) KVSYNC_TRY(ReadSafe(*sk_PKCS7_value(safes.get(), i)));
    return std::move(blocks_);
  }

 private:
  Result<> Pay(const ASN1_INTEGER* iterations) {
    int64_t count = 1;
    if (iterations != nullptr && ASN1_INTEGER_get_int64(&count, iterations) != 1) count = -1;
    if (work_limit_.Spend(count) && work_limit_.Spend(WorkLimit::kParse)) return {};
    return InvalidValue(
        "the PFX asks for too many key-derivation iterations (a resource may use {} in all); export it again "
        "with fewer",
        WorkLimit::kTotal);
  }

  // Pays for `attempt` and calls it. Writers disagree on whether no password is the empty one or the null
  // one, and the two give different keys.
  template <typename Attempt>
  Result<> WithPassword(const ASN1_INTEGER* iterations, Attempt attempt) {
    KVSYNC_TRY(Pay(iterations));
    if (attempt()) return {};
    if (password_size_ > 0) return InvalidValue("the password does not open the PFX");
    password_ = password_ == nullptr ? "" : nullptr;
    KVSYNC_TRY(Pay(iterations));
    if (attempt()) return {};
    return Failure(
        InvalidValue(
            "the PFX is protected by a password; store that as a secret and name it in "
            "passwordObjectName, or import the file as a vault certificate, which removes the password")
            .value()
            .With(kLockedFact, "true"));
  }

  Result<> CheckMac(PKCS12& pfx) {
    if (PKCS12_mac_present(&pfx) == 0) return {};
    const ASN1_INTEGER* iterations = nullptr;
    PKCS12_get0_mac(nullptr, nullptr, nullptr, &iterations, &pfx);
    return WithPassword(iterations, [&] { return PKCS12_verify_mac(&pfx, password_, password_size_) == 1; });
  }

  static Result<> CheckCipher(int nid) {
    const Ciphers& ciphers = Ciphers::Get();
    if (nid == NID_undef) return Unsupported();
    const Owned<EVP_CIPHER, EVP_CIPHER_free> cipher(
        EVP_CIPHER_fetch(ciphers.context.get(), OBJ_nid2sn(nid), nullptr));
    if (cipher) return {};
    if (ciphers.legacy) return Unsupported();
    return InvalidValue(
        "the PFX uses the old cipher {}, and OpenSSL's legacy module is not installed; install it, or export "
        "the PFX again with AES",
        OBJ_nid2sn(nid));
  }

  // Only schemes whose cost is an iteration count are tried; scrypt is not.
  template <typename Attempt>
  Result<> Decrypt(const X509_ALGOR* scheme, Attempt attempt) {
    const auto run = [&](int cipher, const ASN1_INTEGER* iterations) -> Result<> {
      KVSYNC_TRY(CheckCipher(cipher));
      return WithPassword(iterations, attempt);
    };
    if (const int nid = OBJ_obj2nid(scheme->algorithm); nid != NID_pbes2) {
      int cipher = NID_undef;
      if (EVP_PBE_find(EVP_PBE_TYPE_OUTER, nid, &cipher, nullptr, nullptr) != 1 || cipher < 0)
        return Unsupported();
      const auto pbe = Parameters<PBEPARAM, PBEPARAM_free>(scheme, ASN1_ITEM_rptr(PBEPARAM));
      return pbe ? run(cipher, pbe->iter) : Damaged();
    }
    const auto pbe = Parameters<PBE2PARAM, PBE2PARAM_free>(scheme, ASN1_ITEM_rptr(PBE2PARAM));
    if (!pbe) return Damaged();
    if (OBJ_obj2nid(pbe->keyfunc->algorithm) != NID_id_pbkdf2) return Unsupported();
    const auto kdf = Parameters<PBKDF2PARAM, PBKDF2PARAM_free>(pbe->keyfunc, ASN1_ITEM_rptr(PBKDF2PARAM));
    return kdf ? run(OBJ_obj2nid(pbe->encryption->algorithm), kdf->iter) : Damaged();
  }

  Result<> ReadSafe(PKCS7& safe) {
    if (safe.d.ptr == nullptr) return Damaged();
    Owned<Bags, FreeBags> bags;
    if (PKCS7_type_is_data(&safe)) {
      bags.reset(PKCS12_unpack_p7data(&safe));
    } else if (PKCS7_type_is_encrypted(&safe)) {
      const PKCS7_ENC_CONTENT& content = *safe.d.encrypted->enc_data;
      if (content.enc_data == nullptr) return Damaged();
      KVSYNC_TRY(Decrypt(content.algorithm, [&] {
        bags.reset(static_cast<Bags*>(PKCS12_item_decrypt_d2i_ex(
            content.algorithm, ASN1_ITEM_rptr(PKCS12_SAFEBAGS), password_, password_size_, content.enc_data,
            1, Ciphers::Get().context.get(), nullptr)));
        return bags != nullptr;
      }));
    } else {
      return Unsupported();
    }
    return ReadBags(bags.get(), 0);
  }

  Result<> ReadBags(const Bags* bags, int depth) {
    if (bags == nullptr || depth > kMaxNesting) return Damaged();
    for (int i = 0; i < sk_PKCS12_SAFEBAG_num(bags); ++i)
      KVSYNC_TRY(ReadBag(sk_PKCS12_SAFEBAG_value(bags, i), depth));
    return {};
  }

  Result<> ReadBag(const PKCS12_SAFEBAG* bag, int depth) {
    switch (PKCS12_SAFEBAG_get_nid(bag)) {
      case NID_safeContentsBag:
        return ReadBags(PKCS12_SAFEBAG_get0_safes(bag), depth + 1);
      case NID_keyBag:
        return Add(kPrivateKeyLabel, ToDer(i2d_PKCS8_PRIV_KEY_INFO, PKCS12_SAFEBAG_get0_p8inf(bag)));
      case NID_pkcs8ShroudedKeyBag:
        return ReadShroudedKey(bag);
      case NID_certBag: {
        if (PKCS12_SAFEBAG_get_bag_nid(bag) != NID_x509Certificate)
          return AddOther(PKCS12_SAFEBAG_get0_bag_type(bag));
        KVSYNC_TRY(Pay(nullptr));
        const Owned<X509, X509_free> certificate(PKCS12_SAFEBAG_get1_cert(bag));
        return Add(kCertificateLabel, ToDer(i2d_X509, certificate.get()));
      }
      default:
        return AddOther(PKCS12_SAFEBAG_get0_type(bag));
    }
  }

  Result<> ReadShroudedKey(const PKCS12_SAFEBAG* bag) {
    const X509_ALGOR* scheme = nullptr;
    X509_SIG_get0(PKCS12_SAFEBAG_get0_pkcs8(bag), &scheme, nullptr);
    Owned<PKCS8_PRIV_KEY_INFO, PKCS8_PRIV_KEY_INFO_free> key;
    KVSYNC_TRY(Decrypt(scheme, [&] {
      key.reset(
          PKCS12_decrypt_skey_ex(bag, password_, password_size_, Ciphers::Get().context.get(), nullptr));
      return key != nullptr;
    }));
    return Add(kPrivateKeyLabel, ToDer(i2d_PKCS8_PRIV_KEY_INFO, key.get()));
  }

  Result<> Add(std::string_view label, SecretBytes der) {
    if (der.empty()) return Damaged();
    blocks_.push_back({std::string(label), std::move(der)});
    return {};
  }

  Result<> AddOther(const ASN1_OBJECT* type) {
    std::array<char, 80> name{};
    OBJ_obj2txt(name.data(), name.size(), type, 0);
    blocks_.push_back({.label = name.data(), .is_other_bag = true});
    return {};
  }

  const char* password_;
  int password_size_;
  WorkLimit& work_limit_;
  Blocks blocks_;
};

}  // namespace

bool IsPfx(std::string_view der) { return Owned<PKCS12, PKCS12_free>(FromDer(d2i_PKCS12, der)) != nullptr; }

Result<Blocks> ReadPfx(std::string_view der, std::string_view password, WorkLimit& work_limit) {
  const Owned<PKCS12, PKCS12_free> pfx(FromDer(d2i_PKCS12, der));
  if (!pfx) return Damaged();
  return Reader(password, work_limit).Read(*pfx);
}

}  // namespace kvsync::pki
