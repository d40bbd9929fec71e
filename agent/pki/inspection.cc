#include "pki/inspection.h"

#include <arpa/inet.h>
#include <openssl/rsa.h>

#include <array>
#include <set>

#include "base/der.h"
#include "pki/containers.h"

namespace kvsync::pki {

Result<std::vector<Certificate>> ReadEveryCertificate(const SecretBytes& stored, WorkLimit& work_limit) {
  const StoredFile file = KVSYNC_UNWRAP(OpenFile(stored, "", work_limit));
  const ErrorScope errors;
  std::vector<Certificate> certificates;
  std::set<std::string_view> seen;
  for (const Block& block : file.blocks) {
    if (!block.IsCertificate() || !seen.insert(block.der.Reveal()).second) continue;
    KVSYNC_TRY(work_limit.SpendOnCertificates(WorkLimit::kParse));
    if (!certificates.emplace_back(FromDer(d2i_X509, block.der.Reveal()), X509_free))
      return InvalidValue("certificate {} is damaged; store the file again", certificates.size());
  }
  if (certificates.empty()) return InvalidValue("it holds no certificate");
  return certificates;
}

std::optional<UnixSeconds> LastEnd(const std::vector<Certificate>& certificates) {
  std::optional<UnixSeconds> last;
  for (const Certificate& each : certificates)
    last = std::max(last, SecondsOf(X509_get0_notAfter(each.get())));
  return last;
}

std::vector<std::string> AlternativeNames(const Certificate& certificate) {
  const ErrorScope errors;
  const Owned<GENERAL_NAMES, GENERAL_NAMES_free> all(static_cast<GENERAL_NAMES*>(
      X509_get_ext_d2i(certificate.get(), NID_subject_alt_name, nullptr, nullptr)));
  std::vector<std::string> names;
  for (const int wanted : {GEN_DNS, GEN_IPADD, GEN_EMAIL, GEN_URI}) {
    for (int i = 0; i < sk_GENERAL_NAME_num(all.get()); ++i) {
      int type = 0;
      const auto* value = static_cast<const ASN1_STRING*>(
          GENERAL_NAME_get0_value(sk_GENERAL_NAME_value(all.get(), i), &type));
      if (type != wanted) continue;
      const std::string_view bytes(reinterpret_cast<const char*>(ASN1_STRING_get0_data(value)),
                                   ASN1_STRING_length(value));
      std::array<char, INET6_ADDRSTRLEN> address{};
      if (type != GEN_IPADD) {
        names.emplace_back(bytes);
      } else if (bytes.size() == 4 || bytes.size() == 16) {
        names.emplace_back(
            inet_ntop(bytes.size() == 4 ? AF_INET : AF_INET6, bytes.data(), address.data(), address.size()));
      }
    }
  }
  return names;
}

Result<SecretBytes> DecryptOaep(const Key& key, const char* hash, std::string_view ciphertext,
                                WorkLimit& work_limit) {
  constexpr int kMaxBits = 8192;
  constexpr int64_t kWork = 50'000;
  const ErrorScope errors;
  if (!key || EVP_PKEY_is_a(key.get(), "RSA") != 1 || EVP_PKEY_get_bits(key.get()) > kMaxBits)
    return InvalidValue("the key must be a private RSA key of at most {} bits", kMaxBits);
  KVSYNC_TRY(work_limit.SpendOnCertificates(kWork));
  const Owned<EVP_PKEY_CTX, EVP_PKEY_CTX_free> context(EVP_PKEY_CTX_new(key.get(), nullptr));
  std::string plain(EVP_PKEY_get_size(key.get()), '\0');
  size_t size = plain.size();
  if (!context || EVP_PKEY_decrypt_init(context.get()) != 1 ||
      EVP_PKEY_CTX_set_rsa_padding(context.get(), RSA_PKCS1_OAEP_PADDING) != 1 ||
      EVP_PKEY_CTX_set_rsa_oaep_md_name(context.get(), hash, nullptr) != 1 ||
      EVP_PKEY_decrypt(context.get(), reinterpret_cast<unsigned char*>(plain.data()), &size,
                       Bytes(ciphertext), ciphertext.size()) != 1)
    return InvalidValue("it cannot be decrypted with this key and hash");
  plain.resize(size);
  return SecretBytes(std::move(plain));
}

}  // namespace kvsync::pki
