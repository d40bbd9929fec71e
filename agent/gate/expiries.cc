#include "gate/expiries.h"

#include <algorithm>

namespace kvsync::gate {
namespace {

// A bundle of authorities serves until the last of them ends.
UnixSeconds EndOf(const CertificateFacts& facts) {
  return std::ranges::max(facts.validities, {}, &Validity::until).until;
}

// The object that a key's certificate most likely came from. Nothing if there are no objects.
std::optional<api::Bundle::Expiry> TraceExpiry(const api::SecretSpec& spec, const api::Fetched& objects,
                                               const std::string& key, const SecretBytes& value,
                                               UnixSeconds end) {
  enum class Sign : uint8_t { kOtherCertificate, kNone, kWrapsKeyMaterial, kSameEnd, kSameKey };
  const auto sign_of = [&](const api::Entry& entry, const SecretBytes& stored) {
    if (entry.key == key) return Sign::kSameKey;
    if (!MayHoldKeyMaterial(stored.Reveal())) return Sign::kNone;
    const CertificatesByKey own = ReadCertificates({{key, stored}});
    if (own.empty()) return Sign::kWrapsKeyMaterial;
    return EndOf(own.begin()->second) == end ? Sign::kSameEnd : Sign::kOtherCertificate;
  };
  for (size_t i = 0; i < objects.size(); ++i) {
    for (const api::ObjectPtr& object : objects[i]) {
      if (object->value == value) return api::Bundle::Expiry{i, object->name, end};
    }
  }
  std::optional<api::Bundle::Expiry> best;
  std::optional<Sign> best_sign;
  for (size_t i = 0; i < objects.size(); ++i) {
    for (const api::ObjectPtr& object : objects[i]) {
      const Sign sign = sign_of(spec.entries[i], object->value);
      if (sign <= best_sign) continue;
      best = {i, object->name, end};
      best_sign = sign;
    }
  }
  return best;
}

}  // namespace

void CompleteExpiries(const api::SecretSpec& spec, const api::Fetched& objects,
                      const CertificatesByKey& certificates, api::Bundle& bundle) {
  // Tracing may parse every object, so a document with many certificates must not have it done for each.
  constexpr size_t kMaxTraced = 16;
  std::multimap<UnixSeconds, const std::string*> soonest;
  for (const auto& [key, facts] : certificates) soonest.emplace(EndOf(facts), &key);

  std::vector<api::Bundle::Expiry>& expiries = bundle.expiries;
  size_t traced = 0;
  for (const auto& [end, key] : soonest) {
    const SecretBytes& value = bundle.data.at(*key);
    const auto is_it = [&value](const api::ObjectPtr& object) { return object->value == value; };
    const bool as_stored =
        std::ranges::any_of(objects, [&](const auto& each) { return std::ranges::any_of(each, is_it); });
    if (!as_stored &&
        (std::ranges::count(expiries, end, &api::Bundle::Expiry::time) > 0 || ++traced > kMaxTraced))
      continue;
    const std::optional<api::Bundle::Expiry> expiry = TraceExpiry(spec, objects, *key, value, end);
    if (!expiry) continue;
    const auto known = std::ranges::find_if(expiries, [&expiry](const api::Bundle::Expiry& each) {
      return each.entry == expiry->entry && each.object == expiry->object;
    });
    if (known == expiries.end()) {
      expiries.push_back(*expiry);
    } else {
      known->time = std::min(known->time, end);
    }
  }
  std::erase_if(expiries, [&spec](const api::Bundle::Expiry& each) {
    return spec.entries[each.entry].track == api::Track::kPrevious;
  });
}

}  // namespace kvsync::gate
