#include "pki/pfx.h"

#include <openssl/pkcs12.h>

#include <array>

namespace kvsync::pki {
namespace {

using Bag = Owned<PKCS12_SAFEBAG, PKCS12_SAFEBAG_free>;
void FreeBagList(STACK_OF(PKCS12_SAFEBAG) * list) { sk_PKCS12_SAFEBAG_free(list); }
void FreeSafeList(STACK_OF(PKCS7) * list) { sk_PKCS7_free(list); }

}  // namespace

// With an empty password the encryption hides nothing; it is there because Java and Windows expect it. So the
// salt can be fixed, and the algorithms are those that every reader knows.
Result<SecretBytes> WritePfx(const Chain& chain) {
  const Failure failure = InvalidValue("OpenSSL cannot write this key as a PFX; use format: pem");
  constexpr int kIterations = PKCS12_DEFAULT_ITER;
  std::array<unsigned char, 8> salt{'k', 'v', 's', 'y', 'n', 'c'};
  std::array<unsigned char, 4> key_id{1};

  const Owned<PKCS8_PRIV_KEY_INFO, PKCS8_PRIV_KEY_INFO_free> key(EVP_PKEY2PKCS8(chain.key.get()));
  if (!key) return failure;
  std::vector<Bag> bags;
  bags.emplace_back(PKCS12_SAFEBAG_create_pkcs8_encrypt(NID_pbe_WithSHA1And3_Key_TripleDES_CBC, "", 0,
                                                        salt.data(), salt.size(), kIterations, key.get()));
  for (const Certificate& each : chain.certificates)
    bags.emplace_back(PKCS12_SAFEBAG_create_cert(each.get()));

  const Owned<STACK_OF(PKCS12_SAFEBAG), FreeBagList> bag_list(sk_PKCS12_SAFEBAG_new_null());
  for (size_t i = 0; i < bags.size(); ++i) {
    if (!bags[i] || sk_PKCS12_SAFEBAG_push(bag_list.get(), bags[i].get()) <= 0) return failure;
    // A shared id pairs the key with the leaf.
    if (i < 2 && PKCS12_add_localkeyid(bags[i].get(), key_id.data(), key_id.size()) != 1) return failure;
  }
  const Owned<PKCS7, PKCS7_free> safe(PKCS12_pack_p7data(bag_list.get()));
  const Owned<STACK_OF(PKCS7), FreeSafeList> safe_list(sk_PKCS7_new_null());
  if (!safe || sk_PKCS7_push(safe_list.get(), safe.get()) <= 0) return failure;
  const Owned<PKCS12, PKCS12_free> pfx(PKCS12_add_safes(safe_list.get(), 0));
  if (!pfx || PKCS12_set_mac(pfx.get(), "", 0, salt.data(), salt.size(), kIterations, EVP_sha1()) != 1) {
    return failure;
  }
  return ToDer(i2d_PKCS12, pfx.get());
}

}  // namespace kvsync::pki
