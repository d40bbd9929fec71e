#include "pki/containers.h"

#include <openssl/pkcs7.h>

#include <algorithm>
#include <array>

#include "base/der.h"
#include "base/encoding.h"
#include "base/text.h"
#include "pki/pfx.h"

namespace kvsync::pki {
namespace {

constexpr std::string_view kTrustedLabel = "TRUSTED CERTIFICATE";

constexpr auto kContainerLabels =
    std::to_array<std::string_view>({kCertificateLabel, kTrustedLabel, "X509 CERTIFICATE",
                                     "X.509 CERTIFICATE", "PKCS7", "PKCS #7 SIGNED DATA", "CMS", "PKCS12"});

// What tools put in one file with a certificate, and is known to hold no certificate and no private key.
constexpr auto kCompanionLabels = std::to_array<std::string_view>(
    {"EC PARAMETERS", "DH PARAMETERS", "X9.42 DH PARAMETERS", "DSA PARAMETERS", "PUBLIC KEY",
     "RSA PUBLIC KEY", "CERTIFICATE REQUEST", "NEW CERTIFICATE REQUEST", kRevocationListLabel});

bool IsOneOf(std::string_view label, std::span<const std::string_view> labels) {
  return std::ranges::find(labels, label) != labels.end();
}

// One DER item of the kinds that hold certificates.
struct DerItem {
  enum class Kind : uint8_t { kOther, kCertificate, kPkcs7, kPfx };

  Kind kind = Kind::kOther;
  std::string_view der;
};

// The size of the item that `der` starts with, if that is a whole T.
template <typename T, auto Free>
size_t ParsedSize(T* (*read)(T**, const unsigned char**, long), std::string_view der) {
  const unsigned char* at = Bytes(der);
  const Owned<T, Free> parsed(read(nullptr, &at, static_cast<long>(der.size())));
  return parsed ? at - Bytes(der) : 0;
}

// Each kind is a SEQUENCE, and the tag of its first member tells them apart. This is far cheaper than
// parsing.
DerItem FirstItem(std::string_view der) {
  const unsigned char* content = Bytes(der);
  long length = 0;
  int tag = 0;
  int tag_class = 0;
  const int form = ASN1_get_object(&content, &length, &tag, &tag_class, static_cast<long>(der.size()));
  const size_t header = content - Bytes(der);
  // The lowest bit means that the length is not given, as in the files of some Java libraries.
  if ((form & ~1) != V_ASN1_CONSTRUCTED || tag != V_ASN1_SEQUENCE || header >= der.size()) return {};
  const size_t size =
      (form & 1) == 0 ? header + length : ParsedSize<ASN1_TYPE, ASN1_TYPE_free>(d2i_ASN1_TYPE, der);
  if (size <= header) return {};
  const std::string_view item = der.substr(0, size);
  if (*content == (V_ASN1_CONSTRUCTED | V_ASN1_SEQUENCE)) return {DerItem::Kind::kCertificate, item};
  if (*content == V_ASN1_OBJECT) return {DerItem::Kind::kPkcs7, item};
  return IsPfx(item) ? DerItem{DerItem::Kind::kPfx, item} : DerItem{};
}

Result<Blocks> ReadPkcs7(std::string_view der, WorkLimit& work_limit) {
  // OpenSSL parses all of the certificates at once, so they are paid for by their size.
  constexpr size_t kSmallestCertificate = 200;
  KVSYNC_TRY(work_limit.SpendOnCertificates(WorkLimit::kParse *
                                            static_cast<int64_t>(der.size() / kSmallestCertificate)));
  const Owned<PKCS7, PKCS7_free> pkcs7(FromDer(d2i_PKCS7, der));
  if (!pkcs7 || !PKCS7_type_is_signed(pkcs7.get()) || pkcs7->d.sign == nullptr ||
      sk_X509_num(pkcs7->d.sign->cert) <= 0) {
    return InvalidValue("the PKCS7 data is damaged, or is not a list of certificates; export it again");
  }
  const PKCS7_SIGNED& lists = *pkcs7->d.sign;
  Blocks blocks;
  blocks.reserve(sk_X509_num(lists.cert));
  for (int i = 0; i < sk_X509_num(lists.cert); ++i) {
    blocks.push_back({std::string(kCertificateLabel), ToDer(i2d_X509, sk_X509_value(lists.cert, i))});
  }
  for (int i = 0; i < sk_X509_CRL_num(lists.crl); ++i) {
    blocks.push_back(
        {std::string(kRevocationListLabel), ToDer(i2d_X509_CRL, sk_X509_CRL_value(lists.crl, i))});
  }
  return blocks;
}

Result<Blocks> ReadItem(const DerItem& item, std::string_view password, WorkLimit& work_limit) {
  if (item.kind == DerItem::Kind::kPfx) return ReadPfx(item.der, password, work_limit);
  if (item.kind == DerItem::Kind::kPkcs7) return ReadPkcs7(item.der, work_limit);
  return Blocks{{std::string(kCertificateLabel), SecretBytes(std::string(item.der))}};
}

// Files that were joined before they were encoded give several items in one block.
Result<Blocks> UnwrapBlock(const Block& block, std::string_view password, WorkLimit& work_limit) {
  Blocks blocks;
  std::string_view rest = block.der.Reveal();
  do {
    const DerItem item = FirstItem(rest);
    if (item.kind == DerItem::Kind::kOther) {
      // Whoever parses the certificate reports the damage.
      if (block.IsCertificate() && blocks.empty() && !block.has_cipher_headers) return std::vector{block};
      return InvalidValue("a {} block is damaged, or has other data after its end; store the file again",
                          block.label);
    }
    const Blocks contents = KVSYNC_UNWRAP(ReadItem(item, password, work_limit));
    blocks.insert(blocks.end(), contents.begin(), contents.end());
    rest.remove_prefix(item.der.size());
    // OpenSSL's own trust settings follow the certificate.
    if (block.label == kTrustedLabel) {
      rest.remove_prefix(ParsedSize<X509_CERT_AUX, X509_CERT_AUX_free>(d2i_X509_CERT_AUX, rest));
    }
  } while (!IsPadding(rest));
  return blocks;
}

Result<Blocks> OuterBlocks(const SecretBytes& stored) {
  std::optional<std::string> decoded;
  if (!HasPem(stored.Reveal())) decoded = Base64Decode(WithoutBom(stored.Reveal()));
  const SecretBytes bytes = decoded ? SecretBytes(std::move(*decoded)) : stored;
  const DerItem::Kind kind = FirstItem(bytes.Reveal()).kind;
  if (kind == DerItem::Kind::kPfx) return Blocks{{"PKCS12", bytes}};
  if (HasPem(bytes.Reveal())) return ReadPem(bytes.Reveal());
  if (kind != DerItem::Kind::kOther) return Blocks{{std::string(kCertificateLabel), bytes}};
  return InvalidValue(
      "neither PEM text nor a PFX, whole and in base64; import the file as a vault certificate, or store it "
      "with `az keyvault secret set --file` (and `--encoding base64` for a PFX)");
}

SecretBytes OnlyPfx(const Blocks& outer) {
  if (outer.size() != 1 || !IsOneOf(outer[0].label, kContainerLabels)) return {};
  const DerItem item = FirstItem(outer[0].der.Reveal());
  const bool alone = IsPadding(outer[0].der.Reveal().substr(item.der.size()));
  return item.kind == DerItem::Kind::kPfx && alone ? outer[0].der : SecretBytes();
}

}  // namespace

Result<Blocks> Unwrap(const Blocks& blocks, std::string_view password, WorkLimit& work_limit) {
  const ErrorScope errors;
  Blocks unwrapped;
  for (const Block& block : blocks) {
    const Blocks contents =
        KVSYNC_UNWRAP(IsOneOf(block.label, kContainerLabels) ? UnwrapBlock(block, password, work_limit)
                                                             : std::vector{block});
    unwrapped.insert(unwrapped.end(), contents.begin(), contents.end());
  }
  return unwrapped;
}

Result<StoredFile> OpenFile(const SecretBytes& stored, std::string_view password, WorkLimit& work_limit) {
  const ErrorScope errors;
  const Blocks outer = KVSYNC_UNWRAP(OuterBlocks(stored));
  for (size_t i = 0; i < outer.size(); ++i) {
    const Block& block = outer[i];
    if (block.IsPrivateKey() || IsOneOf(block.label, kContainerLabels) ||
        IsOneOf(block.label, kCompanionLabels)) {
      continue;
    }
    return InvalidValue(
        R"(PEM block {} has the label "{}", which kvsync cannot read; convert it to CERTIFICATE or PRIVATE KEY, )"
        "or remove it",
        i + 1, block.label);
  }
  Blocks blocks = KVSYNC_UNWRAP(Unwrap(outer, password, work_limit));
  return StoredFile{std::move(blocks), OnlyPfx(outer)};
}

}  // namespace kvsync::pki
