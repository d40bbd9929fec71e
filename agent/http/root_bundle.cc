#include "http/root_bundle.h"

#include <openssl/err.h>
#include <openssl/x509.h>

#include <optional>

#include "base/file.h"
#include "base/log.h"

namespace kvsync::http {
namespace {

// Equal for names that match, whatever their letter case and string types.
uint64_t NameHash(const X509_NAME* name) { return X509_NAME_hash_ex(name, nullptr, nullptr, nullptr); }

// The members of a DER sequence that are sequences too, each with its header.
std::vector<std::string> InnerSequences(std::string_view der) {
  const std::shared_ptr<ASN1_SEQUENCE_ANY> members(
      FromDer(d2i_ASN1_SEQUENCE_ANY, der), [](auto* all) { sk_ASN1_TYPE_pop_free(all, ASN1_TYPE_free); });
  std::vector<std::string> sequences;
  for (int i = 0; i < sk_ASN1_TYPE_num(members.get()); ++i) {
    const ASN1_TYPE& member = *sk_ASN1_TYPE_value(members.get(), i);
    if (member.type != V_ASN1_SEQUENCE) continue;
    const ASN1_STRING& whole = *member.value.sequence;
    sequences.emplace_back(whole.data, whole.data + whole.length);
  }
  return sequences;
}

// It leaves the public key alone, which is what makes a whole certificate slow to decode.
std::optional<uint64_t> SubjectHash(std::string_view certificate) {
  constexpr size_t kSubject = 3;  // after the algorithm, the issuer and the validity
  const std::vector<std::string> parts = InnerSequences(certificate);
  if (parts.empty()) return std::nullopt;
  const std::vector<std::string> fields = InnerSequences(parts.front());
  if (fields.size() <= kSubject) return std::nullopt;
  const std::shared_ptr<X509_NAME> subject(FromDer(d2i_X509_NAME, fields[kSubject]), X509_NAME_free);
  return subject ? std::optional(NameHash(subject.get())) : std::nullopt;
}

std::optional<std::string> NextCertificate(BIO* pem) {
  unsigned char* data = nullptr;
  long size = 0;
  if (PEM_bytes_read_bio(&data, &size, nullptr, PEM_STRING_X509_TRUSTED, pem, nullptr, nullptr) != 1) {
    return std::nullopt;
  }
  const std::shared_ptr<unsigned char> der(data, [](unsigned char* bytes) { OPENSSL_free(bytes); });
  return std::string(der.get(), der.get() + size);
}

}  // namespace

std::shared_ptr<RootBundle> RootBundle::Shared(const std::string& path) {
  static std::mutex mutex;
  static std::map<std::string, std::weak_ptr<RootBundle>> bundles;
  const std::lock_guard lock(mutex);
  std::shared_ptr<RootBundle> bundle = bundles[path].lock();
  if (!bundle) bundles[path] = bundle = std::make_shared<RootBundle>(path);
  return bundle;
}

void RootBundle::AddCandidates(const X509& certificate, Certificates& candidates) {
  const std::lock_guard lock(mutex_);
  if (!std::exchange(indexed_, true)) Index();
  for (const X509_NAME* name : {X509_get_subject_name(&certificate), X509_get_issuer_name(&certificate)}) {
    for (auto [it, end] = by_subject_.equal_range(NameHash(name)); it != end; ++it) {
      Root& root = it->second;
      if (!root.der.empty()) {
        root.decoded.reset(FromDer(d2i_X509_AUX, std::exchange(root.der, {})), X509_free);
        if (!root.decoded) WarnOfDamage();
      }
      if (root.decoded) candidates.push_back(root.decoded);
    }
  }
  ERR_clear_error();
}

void RootBundle::WarmUp() {
  const std::lock_guard lock(mutex_);
  if (std::exchange(indexed_, true)) return;
  Index();
  if (!by_subject_.empty()) X509_free(FromDer(d2i_X509_AUX, by_subject_.begin()->second.der));
  ERR_clear_error();
}

void RootBundle::Index() {
  const Result<SecretBytes> text = ReadFile(path_);
  const std::shared_ptr<BIO> pem = text ? OpenPem(text->Reveal()) : nullptr;
  if (!pem) return WarnOfDamage();
  while (std::optional<std::string> der = NextCertificate(pem.get())) {
    const std::optional<uint64_t> subject = SubjectHash(*der);
    if (!subject) return WarnOfDamage();
    by_subject_.emplace(*subject, Root{std::move(*der)});
  }
  if (by_subject_.empty() || !PemEndedCleanly()) WarnOfDamage();
}

void RootBundle::WarnOfDamage() const {
  Log(LogLevel::kWarning, "the system's CA bundle is missing, damaged or not PEM", {{"path", path_}});
}

}  // namespace kvsync::http
