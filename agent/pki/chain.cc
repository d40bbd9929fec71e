#include "pki/chain.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/move_to_front.h"

namespace kvsync::pki {
namespace {

bool ShareKey(const Certificate& a, const Certificate& b) { return HoldsKey(a, X509_get0_pubkey(b.get())); }

// By the issuer's name and, as far as the two give it, the id of its key.
bool NameOneIssuer(const Certificate& a, const Certificate& b) {
  const ASN1_OCTET_STRING* a_id = X509_get0_authority_key_id(a.get());
  const ASN1_OCTET_STRING* b_id = X509_get0_authority_key_id(b.get());
  return X509_NAME_cmp(X509_get_issuer_name(a.get()), X509_get_issuer_name(b.get())) == 0 &&
         (a_id == nullptr || b_id == nullptr || ASN1_OCTET_STRING_cmp(a_id, b_id) == 0);
}

// Where several would do: a root before its cross-signed twin, then the one that lasts longest.
bool Preferred(const Certificate& a, const Certificate& b) {
  if (IsSelfIssued(a) != IsSelfIssued(b)) return IsSelfIssued(a);
  const int later = ASN1_TIME_compare(X509_get0_notAfter(a.get()), X509_get0_notAfter(b.get()));
  return later != 0 ? later > 0 : X509_cmp(a.get(), b.get()) < 0;
}

Key KeyOf(const Certificate& certificate, const std::vector<Key>& keys) {
  const auto found =
      std::ranges::find_if(keys, [&](const Key& key) { return HoldsKey(certificate, key.get()); });
  return found == keys.end() ? nullptr : *found;
}

Result<Certificate> FindLeaf(std::vector<Certificate> candidates, const std::vector<Key>& keys) {
  if (!keys.empty()) std::erase_if(candidates, [&](const Certificate& each) { return !KeyOf(each, keys); });
  if (candidates.empty()) {
    return InvalidValue(
        "the private key matches none of the certificates; store it with its own certificate");
  }
  std::vector<Certificate> ends = candidates;
  std::erase_if(ends, [&](const Certificate& issuer) {
    return std::ranges::any_of(candidates, [&](const Certificate& subject) {
      return NamesAsIssuer(subject, issuer) && !IsSelfIssued(subject) && !ShareKey(subject, issuer);
    });
  });
  if (!std::ranges::all_of(ends, IsAuthority)) std::erase_if(ends, IsAuthority);
  // A renewal may sit beside the certificate that it replaces, or beside a self-signed placeholder.
  const auto other_key = [&](const Certificate& each) { return each != ends[0] && !ShareKey(each, ends[0]); };
  if (ends.empty() || std::ranges::any_of(ends, other_key)) {
    return InvalidValue("no single certificate is the leaf; store one certificate with its key and issuers");
  }
  const auto issued = std::ranges::find_if_not(ends, IsSelfIssued);
  return issued == ends.end() ? ends[0] : *issued;
}

// Names alone can mislead, as a CA keeps its name when it changes its key.
Result<bool> Signed(const Certificate& issuer, const Certificate& subject, WorkLimit& work_limit) {
  if (!NamesAsIssuer(subject, issuer)) return false;
  KVSYNC_TRY(work_limit.SpendOnCertificates(WorkLimit::kVerify));
  return X509_verify(subject.get(), X509_get0_pubkey(issuer.get())) == 1;
}

// Who signed whom, among the certificates that can be reached from a leaf.
class IssuerGraph {
 public:
  // `stored` has no duplicates, and the preferred certificates first.
  Result<> Explore(const Certificate& subject, const std::vector<Certificate>& stored,
                   WorkLimit& work_limit) {
    const auto [known, fresh] = issuers_.try_emplace(subject);
    if (!fresh) return {};
    if (KVSYNC_UNWRAP(Signed(subject, subject, work_limit))) {
      roots_.insert(subject);
      return {};
    }
    for (const Certificate& candidate : stored) {
      if (candidate == subject) continue;
      if (!KVSYNC_UNWRAP(Signed(candidate, subject, work_limit))) continue;
      known->second.push_back(candidate);
      KVSYNC_TRY(Explore(candidate, stored, work_limit));
    }
    return {};
  }

  // Adds `certificate` and then its issuers, a whole path at a time.
  void Walk(const Certificate& certificate, Chain& chain) const {
    chain.certificates.push_back(certificate);
    std::vector<Certificate> issuers = issuers_.at(certificate);
    // Many clients try only the first issuer that fits, so a path to a stored root goes before the others.
    MoveToFront(issuers, [&](const Certificate& each) {
      std::set<Certificate> seen{certificate};
      return ReachesRoot(each, seen);
    });
    size_t followed = 0;
    for (const Certificate& issuer : issuers) {
      const auto stands_in = [&](const Certificate& taken) {
        return taken == issuer || Renews(taken, issuer, chain.certificates[0]);
      };
      if (std::ranges::any_of(chain.certificates, stands_in)) continue;
      if (++followed > 1) chain.branches = true;
      Walk(issuer, chain);
    }
    if (followed == 0 && roots_.empty() && !chain.dead_end) chain.dead_end = certificate;
  }

  bool IsRoot(const Certificate& certificate) const { return roots_.contains(certificate); }

 private:
  bool ReachesRoot(const Certificate& from, std::set<Certificate>& seen) const {
    if (IsRoot(from)) return true;
    const auto reaches = [&](const Certificate& issuer) { return ReachesRoot(issuer, seen); };
    return seen.insert(from).second && std::ranges::any_of(issuers_.at(from), reaches);
  }

  // Whether `newer` serves every client that `older` does, for as long as the leaf is valid.
  bool Renews(const Certificate& newer, const Certificate& older, const Certificate& leaf) const {
    const auto starts_by = [&](const Certificate& other) {
      return ASN1_TIME_compare(X509_get0_notBefore(newer.get()), X509_get0_notBefore(other.get())) <= 0;
    };
    const auto ends_by = [&](const ASN1_TIME* time) {
      return ASN1_TIME_compare(X509_get0_notAfter(older.get()), time) <= 0;
    };
    if (!ShareKey(newer, older) ||
        X509_NAME_cmp(X509_get_subject_name(newer.get()), X509_get_subject_name(older.get())) != 0) {
      return false;
    }
    const bool same_issuer = IsRoot(newer) ? IsRoot(older)
                                           : !IsRoot(older) && NameOneIssuer(newer, older) &&
                                                 issuers_.at(newer) == issuers_.at(older);
    return same_issuer && ends_by(X509_get0_notAfter(newer.get())) &&
           (starts_by(older) || starts_by(leaf) || ends_by(X509_get0_notBefore(leaf.get())));
  }

  std::map<Certificate, std::vector<Certificate>> issuers_;
  std::set<Certificate> roots_;
};

}  // namespace

bool HoldsKey(const Certificate& certificate, const EVP_PKEY* key) {
  const EVP_PKEY* own = X509_get0_pubkey(certificate.get());
  return own != nullptr && key != nullptr && EVP_PKEY_eq(own, key) == 1;
}

Result<Chain> BuildChain(std::vector<Certificate> certificates, const std::vector<Key>& keys,
                         WorkLimit& work_limit) {
  std::ranges::sort(certificates, Preferred);
  const auto same = [](const auto& a, const auto& b) { return X509_cmp(a.get(), b.get()) == 0; };
  certificates.erase(std::unique(certificates.begin(), certificates.end(), same), certificates.end());
  const Certificate leaf = KVSYNC_UNWRAP(FindLeaf(certificates, keys));
  IssuerGraph graph;
  KVSYNC_TRY(graph.Explore(leaf, certificates, work_limit));

  Chain chain{.key = KeyOf(leaf, keys)};
  graph.Walk(leaf, chain);
  std::vector<Certificate>& taken = chain.certificates;
  chain.roots =
      taken.size() - MoveToFront(taken, [&](const Certificate& each) { return !graph.IsRoot(each); });
  for (const Certificate& stored : certificates) {
    if (std::ranges::find(taken, stored) != taken.end()) continue;
    const auto is_twin = [&](const Certificate& each) { return ShareKey(each, stored); };
    (std::ranges::any_of(taken, is_twin) ? chain.superseded : chain.unrelated).push_back(stored);
  }
  return chain;
}

}  // namespace kvsync::pki
