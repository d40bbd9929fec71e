#include "gate/certificates.h"

#include <algorithm>
#include <utility>

#include "base/der.h"
#include "base/move_to_front.h"
#include "pki/material.h"

namespace kvsync::gate {
namespace {

using pki::Certificate;
using pki::IsSelfIssued;
using Certificates = std::vector<Certificate>;

// Several times the public trust stores. Certificates past it are delivered, but their dates are not read.
constexpr size_t kMaxCertificates = 2000;
constexpr size_t kMaxIssuers = 10;

Certificates PemCertificates(std::string_view text, size_t limit) {
  const auto input = OpenPem(text);
  Certificates certificates;
  while (certificates.size() < limit) {
    Certificate next(PEM_read_bio_X509(input.get(), nullptr, NoPassphrase, nullptr), X509_free);
    if (!next) break;
    certificates.push_back(std::move(next));
  }
  return certificates;
}

// A certificate, a key and a PFX all start with a long DER sequence, which is "MI" in base64.
bool LooksLikeDer(std::string_view bytes) {
  constexpr size_t kShortest = 128;
  return bytes.size() >= kShortest && (bytes.starts_with("\x30\x82") || bytes.starts_with("\x30\x81") ||
                                       bytes.starts_with("\x30\x80") || bytes.starts_with("MI"));
}

Certificates CertificatesIn(const SecretBytes& value, size_t limit, pki::MaterialReader& reader) {
  const std::string_view bytes = value.Reveal();
  if (pki::HasPem(bytes)) return PemCertificates(bytes, limit);
  if (limit == 0 || !LooksLikeDer(bytes)) return {};
  const Result<pki::Material> material = reader.Read(value);
  return material ? material->chain.certificates : Certificates();
}

// An authority keeps its name when it changes its key, so the key identifiers count too.
bool Issued(const Certificate& issuer, const Certificate& subject) {
  return issuer != subject && pki::NamesAsIssuer(subject, issuer) &&
         X509_check_issued(issuer.get(), subject.get()) == X509_V_OK;
}

Validity DatesOf(const Certificate& certificate) {
  return {pki::SecondsOf(X509_get0_notBefore(certificate.get())).value_or(0),
          pki::SecondsOf(X509_get0_notAfter(certificate.get())).value_or(0)};
}

// Null for a bundle of trusted certificates, which may include a partner's own among the authorities.
Certificate LeafOf(const Certificates& certificates) {
  Certificates leaves = certificates;
  std::erase_if(leaves, pki::IsAuthority);
  if (leaves.size() != 1) return nullptr;
  const auto issued_it = [&leaves](const Certificate& each) { return Issued(each, leaves[0]); };
  return leaves[0] == certificates[0] || std::ranges::any_of(certificates, issued_it) ? leaves[0] : nullptr;
}

// A leaf is of no use without a valid copy of the intermediate that is served beside it. Higher certificates
// do not count, since a client may know another path.
std::vector<Validity> ValiditiesOf(const Certificate& leaf, const Certificates& beside) {
  const Validity own = DatesOf(leaf);
  std::vector<Validity> validities;
  for (const Certificate& each : beside) {
    if (IsSelfIssued(leaf) || IsSelfIssued(each) || !Issued(each, leaf)) continue;
    const Validity issuer = DatesOf(each);
    validities.push_back({std::max(own.from, issuer.from), std::min(own.until, issuer.until)});
  }
  if (validities.empty()) validities.push_back(own);
  return validities;
}

std::string IssuerName(const Certificate& certificate) {
  return pki::NameText(X509_get_issuer_name(certificate.get()), XN_FLAG_RFC2253).substr(0, 200);
}

void FollowIssuers(Certificate last, const Certificates& all, CertificateFacts& facts) {
  while (!IsSelfIssued(last) && facts.issuers.size() < kMaxIssuers) {
    const auto issuer =
        std::ranges::find_if(all, [&](const Certificate& each) { return Issued(each, last); });
    if (issuer == all.end()) break;
    facts.issuers.push_back(IssuerName(last));
    last = *issuer;
  }
  facts.reaches_root = IsSelfIssued(last);
  if (!facts.reaches_root) facts.missing_issuer = IssuerName(last);
}

}  // namespace

CertificatesByKey ReadCertificates(const api::NamedBytes& data) {
  std::map<std::string, Certificates> by_key;
  Certificates all;
  pki::MaterialReader reader;
  for (const auto& [key, value] : data) {
    Certificates found =
        CertificatesIn(value, kMaxCertificates - std::min(all.size(), kMaxCertificates), reader);
    if (found.empty()) continue;
    all.insert(all.end(), found.begin(), found.end());
    by_key.emplace(key, std::move(found));
  }

  // A root is followed before its cross-signed twin.
  MoveToFront(all, IsSelfIssued);
  const pki::ErrorScope errors;
  CertificatesByKey result;
  for (const auto& [key, certificates] : by_key) {
    CertificateFacts& facts = result[key];
    if (const Certificate leaf = LeafOf(certificates)) {
      facts.validities = ValiditiesOf(leaf, certificates);
      FollowIssuers(leaf, all, facts);
    } else {
      std::ranges::transform(certificates, std::back_inserter(facts.validities), DatesOf);
      facts.reaches_root = true;
    }
  }
  return result;
}

std::vector<std::string> PemLabels(std::string_view text) {
  constexpr std::string_view kBegin = "-----BEGIN ";
  std::vector<std::string> labels;
  for (size_t at = text.find(kBegin); at != std::string_view::npos; at = text.find(kBegin, at + 1)) {
    const pki::ErrorScope errors;
    char* label = nullptr;
    char* headers = nullptr;
    unsigned char* body = nullptr;
    long size = 0;
    // Reading stops at the next block, or a truncated one could pass with that block's END line.
    const auto block = OpenPem(text.substr(at, text.find(kBegin, at + 1) - at));
    if (PEM_read_bio(block.get(), &label, &headers, &body, &size) != 1) return {};
    labels.emplace_back(label);
    OPENSSL_free(label);
    OPENSSL_free(headers);
    OPENSSL_clear_free(body, size);
  }
  return labels;
}

bool MayHoldKeyMaterial(std::string_view bytes) {
  return pki::HasPem(bytes) || bytes.starts_with("LS0tLS1CRUdJTi") || LooksLikeDer(bytes);
}

bool HoldsKeyPair(std::string_view text) {
  const pki::ErrorScope errors;
  const pki::Key key = PemKey(text);
  return key && std::ranges::any_of(PemCertificates(text, kMaxCertificates), [&key](const Certificate& each) {
           return pki::HoldsKey(each, key.get());
         });
}

std::string_view KeyPairFault(std::string_view certificates, std::string_view key) {
  const pki::ErrorScope errors;
  const Certificates chain = PemCertificates(certificates, kMaxCertificates);
  if (chain.empty()) return "tls.crt holds no PEM certificate";
  if (std::cmp_not_equal(std::ranges::count(PemLabels(certificates), pki::kCertificateLabel), chain.size()))
    return "tls.crt holds a damaged certificate";
  const pki::Key secret = PemKey(key);
  if (!secret) return "tls.key holds no unencrypted PEM private key";
  if (X509_check_private_key(chain.front().get(), secret.get()) != 1)
    return "tls.key does not match the first certificate in tls.crt";
  return {};
}

}  // namespace kvsync::gate
