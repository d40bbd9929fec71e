#include "gate/rules.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "gate/certificates.h"

namespace kvsync::gate {
namespace {

template <typename... Args>
Failure Refusal(fmt::format_string<Args...> fault, Args&&... args) {
  return InvalidValue("{}; the last good data stays", fmt::format(fault, std::forward<Args>(args)...));
}

std::shared_ptr<const CertificatesByKey> CertificatesOf(const Content& content) {
  if (content.certificates) return content.certificates;
  return std::make_shared<CertificatesByKey>(ReadCertificates(content.data));
}

bool IsValid(const CertificateFacts& facts, UnixSeconds now) {
  return std::ranges::any_of(facts.validities, [now](const Validity& each) { return each.Holds(now); });
}

std::string DatesFault(std::string_view key, const CertificateFacts& facts, UnixSeconds now) {
  return fmt::format("the certificate in key {} {}", key, facts.validities.front().Fault(now));
}

std::string DatesFault(const DatedObject& object, UnixSeconds now) {
  return fmt::format(R"(version {} of {} "{}" in vault {} {})", object.id.version,
                     api::TypeName(object.id.type), object.id.name, object.id.vault,
                     object.validity.Fault(now));
}

bool IsBlank(const SecretBytes& value) { return Trim(value.Reveal()).empty(); }

bool IsDamagedPem(const SecretBytes& value) {
  return Trim(value.Reveal()).starts_with("-----BEGIN ") && PemLabels(value.Reveal()).empty();
}

// A chain that stops short of a root is usual, so it is incomplete only by comparison.
bool LosesIssuer(const CertificateFacts& next, const CertificateFacts& last, bool left_out) {
  if (next.reaches_root || last.issuers.empty()) return false;
  if (next.issuers.empty()) return true;
  // Another certificate was stored where the issuer should be.
  if (left_out && next.missing_issuer != last.missing_issuer) return true;
  // Without its root, the last chain may have ended in a cross-signed one, which a renewal may well drop.
  const auto intermediates_end = last.issuers.end() - 1;
  return last.reaches_root &&
         std::find(last.issuers.begin(), intermediates_end, next.missing_issuer) != intermediates_end;
}

bool HasBlock(const SecretBytes& value, std::string_view kind) {
  return std::ranges::any_of(PemLabels(value.Reveal()),
                             [kind](const std::string& label) { return label.ends_with(kind); });
}

bool Names(const api::Entry& entry, const std::string& key) {
  return entry.origin == api::Entry::Origin::kResource && entry.key == key;
}

// The keys whose values are not simply those of an object, each with the number of entries that name it.
std::map<std::string, size_t> DerivedKeys(const api::SecretSpec& spec, const api::Fetched& objects,
                                          const api::NamedBytes& data) {
  std::set<std::string_view> values;
  for (const std::vector<api::ObjectPtr>& each : objects) {
    for (const api::ObjectPtr& object : each) values.insert(object->value.Reveal());
  }
  std::map<std::string, size_t> keys;
  for (const auto& [key, value] : data) {
    if (values.contains(value.Reveal())) continue;
    keys[key] = std::ranges::count_if(spec.entries,
                                      [&name = key](const api::Entry& each) { return Names(each, name); });
  }
  return keys;
}

// The keys that hold the object's value as it is or, failing that, the derived ones that no other entry
// names.
std::vector<std::string> KeysOf(const api::Entry& entry, const api::VaultObject& object,
                                const api::NamedBytes& data, const std::map<std::string, size_t>& derived) {
  std::vector<std::string> keys;
  for (const auto& [key, value] : data) {
    if (value == object.value) keys.push_back(key);
  }
  if (!keys.empty() || entry.kind == api::Entry::Kind::kFind) return keys;
  for (const auto& [key, entries] : derived) {
    if (entries == (Names(entry, key) ? 1 : 0)) keys.push_back(key);
  }
  return keys;
}

class Comparison {
 public:
  Comparison(const Content& next, const Content& last, UnixSeconds now)
      : next_(next), last_(last), now_(now) {}

  Result<> CheckKeys() const {
    if (!next_.LacksKeys() || last_.data.empty() || last_.templates_only) return {};
    // Bare data does not show whether templates made it from nothing, but from the same versions they did.
    const bool same_input = NoNewVersion() && next_.versions->size() == last_.versions->size();
    return next_.templates_only && (same_input || next_.data == last_.data) ? Result<>() : WouldBeEmpty();
  }

  // Any value other than a key or a certificate may be meant to be empty, or to take another form.
  Result<> CheckKeyMaterial() const {
    // An edit of the spec may well ask for another part.
    const bool same_parts = Rotates() && !PinsAnew();
    for (const auto& [key, value] : next_.data) {
      if (!Changes(key)) continue;
      const SecretBytes& before = last_.data.at(key);
      if (!MayHoldKeyMaterial(before.Reveal())) continue;
      if (IsBlank(value)) return Refusal("key {} holds a key or a certificate, and would become empty", key);
      if (IsDamagedPem(value) && !PemLabels(before.Reveal()).empty())
        return Refusal("key {} holds PEM, and would become damaged PEM", key);
      if (!same_parts) continue;
      for (const char* kind : {"PRIVATE KEY", "CERTIFICATE"}) {
        if (HasBlock(before, kind) && !HasBlock(value, kind))
          return Refusal("key {} would lose its {} block", key, kind);
      }
      if (HoldsKeyPair(before.Reveal()) && !HoldsKeyPair(value.Reveal()))
        return Refusal("the private key in key {} matches none of its certificates", key);
    }
    return {};
  }

  Result<> CheckCertificates() const {
    const auto after = CertificatesOf(next_);
    if (after->empty() || PinsAnew()) return {};
    const auto before = CertificatesOf(last_);
    // With the same versions, it is the spec that asks for less of the chain.
    const bool same_versions = NoNewVersion();
    for (const auto& [key, facts] : *after) {
      const auto old = before->find(key);
      if (old == before->end() || !IsValid(old->second, now_) || WasDelivered(next_.data.at(key))) continue;
      if (!IsValid(facts, now_)) return Refusal("{}", DatesFault(key, facts, now_));
      if (!same_versions && LosesIssuer(facts, old->second, next_.missing_issuer)) {
        return Refusal(
            "the chain in key {} lacks the issuer {}, so it does not replace a complete one. Store the "
            "certificate with that issuer",
            key, facts.missing_issuer);
      }
    }
    return {};
  }

  Result<> CheckObjects() const {
    for (const DatedObject& object : next_.dated) {
      if (!object.id.pinned && !object.validity.Holds(now_) && ReplacesValid(object))
        return Refusal("{}", DatesFault(object, now_));
    }
    return {};
  }

 private:
  // Whether both have the key, with different values.
  bool Changes(const std::string& key) const {
    const auto before = last_.data.find(key);
    const auto after = next_.data.find(key);
    return before != last_.data.end() && after != next_.data.end() && before->second != after->second;
  }

  // Under any key, since a history of versions moves its values from one file to the next.
  bool WasDelivered(const SecretBytes& value) const {
    return std::ranges::any_of(last_.data, [&value](const auto& item) { return item.second == value; });
  }

  bool NoNewVersion() const {
    return next_.versions && last_.versions && std::ranges::all_of(*next_.versions, [this](const auto& each) {
             return HasVersion(*last_.versions, each);
           });
  }

  // Whether an object has another version than before. With no record, it may.
  bool Rotates() const {
    return !next_.versions || !last_.versions ||
           std::ranges::any_of(*next_.versions, [this](const api::ObjectVersion& each) {
             return HadObject(each) && !HasVersion(*last_.versions, each);
           });
  }

  bool HadObject(const api::ObjectVersion& id) const {
    return !VersionsOfObject(*last_.versions, id).empty();
  }

  // Naming a version is how a person asks for it whatever its dates and its chain.
  bool PinsAnew() const {
    return last_.versions && std::ranges::any_of(next_.dated, [this](const DatedObject& each) {
             return each.id.pinned && !HasVersion(*last_.versions, each.id);
           });
  }

  bool ReplacesValid(const DatedObject& object) const {
    if (last_.versions) {
      if (HasVersion(*last_.versions, object.id)) return false;
      for (const DatedObject& before : last_.dated) {
        if (ObjectOf(before.id) == ObjectOf(object.id)) return before.validity.Holds(now_);
      }
      if (HadObject(object.id)) return true;
    }
    // The object is new to the spec, or the data has no record. Only the bytes can tell.
    return std::ranges::any_of(object.keys, [this](const std::string& key) { return Changes(key); });
  }

  const Content& next_;
  const Content& last_;
  const UnixSeconds now_;
};

}  // namespace

Content ContentOf(const api::Plan& plan, const api::Fetched& objects, const api::Bundle& bundle) {
  const api::SecretSpec& spec = *plan.spec;
  Content content{
      .type = spec.target.type,
      .data = bundle.data,
      .versions = std::make_shared<api::Versions>(api::VersionsOf(plan, objects)),
      .may_be_empty = std::ranges::all_of(spec.entries, &api::Entry::optional),
      .templates_only = bundle.templates_only,
      .missing_issuer = std::ranges::any_of(bundle.omissions, &api::Bundle::Omission::missing_issuer)};
  content.certificates = CertificatesOf(content);
  std::optional<std::map<std::string, size_t>> derived;
  for (size_t i = 0; i < objects.size(); ++i) {
    const api::Entry& entry = spec.entries[i];
    for (const api::ObjectPtr& object : objects[i]) {
      const bool pinned = !entry.object_version.empty();
      // The earlier versions of a history are there because they are old.
      const bool earlier = entry.history > 0 && object != objects[i].front();
      if (earlier || (!pinned && !object->not_before && !object->expires)) continue;
      if (!derived) derived = DerivedKeys(spec, objects, bundle.data);
      api::ObjectVersion id{plan.access[i].source->host,
                            object->type,
                            Lower(object->name),
                            pinned,
                            entry.track,
                            object->version};
      content.dated.push_back(
          {std::move(id),
           {object->not_before.value_or(Validity::kAlways), object->expires.value_or(Validity::kForever)},
           KeysOf(entry, *object, bundle.data, *derived)});
    }
  }
  return content;
}

Assessment Assess(const Content& content, UnixSeconds now) {
  Assessment result{.doubtful = content.LacksKeys()};
  const auto warn = [&result](std::string_view reason, std::string_view fault) {
    result.doubtful = true;
    result.warnings.push_back(
        {true, reason, fmt::format("{}; it is delivered, as there is nothing better to keep", fault)});
  };
  for (const TypedContent& typed : JudgeTyped(content.type, content.data)) {
    result.doubtful |= !typed.fault.empty();
    if (typed.declared && !typed.fault.empty()) warn(kUnusableValue, typed.fault);
  }
  for (const auto& [key, value] : content.data) result.doubtful |= IsBlank(value) || IsDamagedPem(value);
  const auto certificates = CertificatesOf(content);
  for (const auto& [key, facts] : *certificates) {
    result.doubtful |= !facts.reaches_root;
    if (!IsValid(facts, now)) warn(kOutsideValidity, DatesFault(key, facts, now));
    for (const Validity& each : facts.validities)
      result.changes_at = std::min(result.changes_at, each.NextChange(now));
  }
  for (const DatedObject& object : content.dated) {
    if (!object.validity.Holds(now)) warn(kOutsideValidity, DatesFault(object, now));
    result.changes_at = std::min(result.changes_at, object.validity.NextChange(now));
  }
  return result;
}

Result<> MayReplace(const Content& next, const Content& last, UnixSeconds now) {
  const Comparison comparison(next, last, now);
  KVSYNC_TRY(comparison.CheckKeys());
  KVSYNC_TRY(StaysUsable(next, last));
  KVSYNC_TRY(comparison.CheckKeyMaterial());
  KVSYNC_TRY(comparison.CheckObjects());
  return comparison.CheckCertificates();
}

Result<> StaysUsable(const Content& next, const Content& last) {
  for (const TypedContent& typed : JudgeTyped(next.type, next.data)) {
    if (typed.fault.empty()) continue;
    for (const TypedContent& before : JudgeTyped(last.type, last.data)) {
      if (before.key == typed.key && before.fault.empty()) return Refusal("{}", typed.fault);
    }
  }
  if (next.type != "kubernetes.io/basic-auth") return {};
  // Either half may be empty from the start, as when a token stands in for the user name.
  for (const char* key : {"username", "password"}) {
    const auto before = last.data.find(key);
    const auto after = next.data.find(key);
    if (before != last.data.end() && after != next.data.end() && IsBlank(after->second) &&
        !IsBlank(before->second))
      return Refusal("key {} would become empty", key);
  }
  return {};
}

Failure WouldBeEmpty() {
  return InvalidValue(
      "the vault gives no key, which would leave the data empty; the last good data stays. If it may become "
      "empty, set optional: true on every entry");
}

}  // namespace kvsync::gate
