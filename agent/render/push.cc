#include "render/push.h"

#include <re2/re2.h>

#include <algorithm>

#include "api/schema.h"
#include "base/digest.h"
#include "base/encoding.h"
#include "base/faults.h"
#include "base/text.h"
#include "pki/compatible.h"
#include "pki/output.h"
#include "render/keys.h"
#include "render/template/go_formats.h"
#include "render/template/unicode.h"
#include "render/templates.h"

namespace kvsync::render {
namespace {

using api::PushItem;
using Takes = PushItem::Takes;

constexpr size_t kMaxPushedObjects = 1000;

std::string Unescaped(const std::string& key) {
  static const RE2 kEscape("(.*?)_U([0-9a-fA-F]{4,5})_");
  std::string name;
  re2::StringPiece rest(key);
  std::string before;
  for (uint32_t code = 0; RE2::Consume(&rest, kEscape, &before, RE2::Hex(&code));)
    name.append(before).append(tmpl::EncodeRune(code));
  return name.append(rest.begin(), rest.end());
}

std::string DigestOfChain(const pki::Material& material) {
  const Result<SecretBytes> chain = pki::WritePart(material, api::Part::kChain, api::Format::kPem);
  return chain ? Digest().Add(chain->Reveal()).Sha256().substr(0, 32) : "";
}

api::Entry RenamingOf(const PushItem& item) {
  return {.dialect = api::Dialect::kExternalSecrets,
          .keys = std::make_shared<api::KeyRules>(api::KeyRules{.rewrites = item.rewrites})};
}

// Gathers the objects, an item at a time.
class PushRenderer {
 public:
  PushRenderer(const api::PushSpec& spec, api::NamedBytes data) : spec_(spec), data_(std::move(data)) {}

  Result<> AddTemplates(const api::TemplateTexts* texts, std::string_view place) {
    TemplateOutput output =
        KVSYNC_UNWRAP(RunTemplates(*spec_.templated, {data_, {}, texts, place}, certificates_));
    for (const auto& [key, value] : data_) own_keys_.push_back(key);
    for (auto& [key, value] : output.data) {
      templated_.insert(key);
      data_[key] = std::move(value);
    }
    return {};
  }

  Result<> AddItem(const PushItem& item) {
    if (item.takes == Takes::kTls) return AddTls(item);
    const RE2 regex(item.key_regex, RE2::Quiet);
    StringMap chosen;  // each key, by the name that the item sees
    for (const auto& [key, value] : data_) {
      const std::string name = item.unescape ? Unescaped(key) : key;
      if (item.takes == Takes::kKey ? name != item.key : !RE2::PartialMatch(name, regex)) continue;
      if (!chosen.emplace(name, key).second)
        return InvalidValue("the keys {} and {} have one name", chosen[name], key);
    }
    if (item.takes == Takes::kKey && chosen.empty()) return MissingKey(item.key);
    if (item.takes == Takes::kAllKeys) return AddJson(item, chosen);
    for (const auto& [name, key] : chosen) {
      std::string remote_key = item.remote_key;
      std::pair object(item.type, item.object_name);
      if (item.takes == Takes::kEachKey) {
        if (IsNamed(name, key)) continue;
        remote_key = KVSYNC_UNWRAP(RenameFreely(RenamingOf(item), {name, {}, "the key " + key}, limits_));
        object = KVSYNC_UNWRAP(Within("the name for the key " + key, ParseRemoteKey(remote_key)));
      }
      KVSYNC_TRY(Within("the key " + key, Add(item, object, data_.at(key), {key})));
      objects_.back().remote_key = remote_key;
    }
    return {};
  }

  std::vector<api::PushedObject> Finish() { return std::move(objects_); }

 private:
  Failure MissingKey(const std::string& key) const {
    std::vector<std::string> keys;
    for (const auto& [each, value] : data_) keys.push_back(each);
    return InvalidValue("the Secret has no key {}{}", key, DidYouMean(key, keys));
  }

  // An item that names a key wins over one that matches it.
  bool IsNamed(const std::string& name, const std::string& key) const {
    return std::ranges::any_of(spec_.items, [&](const PushItem& other) {
      return other.takes == Takes::kKey && (other.key == name || other.key == key);
    });
  }

  Result<> AddTls(const PushItem& item) {
    std::string joined;
    std::vector<std::string> keys;
    for (const std::string key : {"tls.key", "tls.crt", "ca.crt"}) {
      const auto found = data_.find(key);
      const bool absent = found == data_.end() || found->second.empty();
      if (absent && key != "ca.crt") return InvalidValue("the Secret has nothing under the key {}", key);
      if (absent) continue;
      if (!pki::HasPem(found->second.Reveal())) return InvalidValue("the key {} does not hold PEM", key);
      joined.append(found->second.Reveal()).append("\n");
      keys.push_back(key);
    }
    return Add(item, {item.type, item.object_name}, SecretBytes(std::move(joined)), std::move(keys));
  }

  Result<> AddJson(const PushItem& item, const StringMap& chosen) {
    if (chosen.empty() && item.only_for) return {};
    if (chosen.empty()) return InvalidValue("the Secret has no keys");
    Value members = Value::Object();
    std::vector<std::string> keys;
    for (const auto& [name, key] : chosen) {
      KVSYNC_TRY(Within("the key " + key, CheckText(data_.at(key))));
      members.Add(name, data_.at(key).Reveal());
      keys.push_back(key);
    }
    const tmpl::Datum json = KVSYNC_UNWRAP(tmpl::ToGoJson(tmpl::Datum::FromValue(members, false), false));
    return Add(item, {item.type, item.object_name}, SecretBytes(std::string(json.text())), std::move(keys));
  }

  Result<> CheckText(const SecretBytes& value) const {
    const bool native = spec_.native();
    if (tmpl::IsUtf8(value.Reveal()) && (!native || value.Reveal().find('\0') == std::string_view::npos))
      return {};
    return InvalidValue(
        "it is binary, and a vault's secret holds only text; {}",
        native ? "give it an item with encode: base64" : "encode it with b64enc in a template");
  }

  Result<> Add(const PushItem& item, const std::pair<api::ObjectType, std::string>& id,
               const SecretBytes& value, std::vector<std::string> keys) {
    if (objects_.size() == kMaxPushedObjects)
      return InvalidValue("there are more than {} objects", kMaxPushedObjects);
    if (std::ranges::any_of(keys, [this](const std::string& key) { return templated_.contains(key); }))
      keys = own_keys_;
    api::PushedObject& object = objects_.emplace_back(
        api::PushedObject{.version = {.type = id.first, .name = id.second, .tags = item.tags},
                          .item = &item,
                          .remote_key = item.remote_key,
                          .keys = std::move(keys)});
    if (id.first == api::ObjectType::kCertificate) return SetCertificate(value, object);
    if (id.first == api::ObjectType::kKey) return SetKey(value, object);
    object.version.content_type = item.content_type;
    object.version.expires = item.expires;
    object.readable = object.version.value = item.base64 ? SecretBytes(Base64Encode(value.Reveal())) : value;
    KVSYNC_TRY(CheckText(object.readable));
    if (object.readable.size() <= kMaxVaultSecretBytes) return {};
    return InvalidValue("it is over the 25 KB that a vault's secret holds; divide it");
  }

  Result<> SetCertificate(const SecretBytes& value, api::PushedObject& object) {
    Result<pki::Material> read = certificates_.Read(value);
    if (!read && !pki::HasPem(value.Reveal()))
      return InvalidValue("it is neither PEM nor a PFX with no password");
    pki::Material material = KVSYNC_UNWRAP(std::move(read));
    if (!material.chain.key && !material.key_is_encrypted) {
      return InvalidValue("it holds no private key, which the vault needs with a certificate; {}",
                          spec_.native() ? "leave out `key` to take tls.crt and tls.key"
                                         : "join the two in a template, with fullPemToPkcs12");
    }
    const api::Format format = object.item->format;
    if (format != api::Format::kUnset) material.pfx = {};
    const bool pem = format == api::Format::kPem;
    const SecretBytes file =
        KVSYNC_UNWRAP(pki::WritePart(material, api::Part::kBundle, pem ? format : api::Format::kPfx));
    KVSYNC_TRY(pki::KeyToJwk(material.chain.key));  // refuses a key that the vault would
    object.version.value = pem ? file : SecretBytes(Base64Encode(file.Reveal()));
    object.version.content_type = pem ? pki::kPemContentType : pki::kPfxContentType;
    object.readable = KVSYNC_UNWRAP(pki::WritePart(material, api::Part::kLeaf, api::Format::kDer));
    if (format == api::Format::kUnset) return {};
    object.version.tags[api::kChainTag] = DigestOfChain(material);
    for (const api::Bundle::Omission& each : material.omitted_from_chain)
      object.omissions.push_back(each.message);
    return {};
  }

  Result<> SetKey(const SecretBytes& value, api::PushedObject& object) {
    const pki::Key key = KVSYNC_UNWRAP(certificates_.Read(value)).chain.key;
    if (!key) return InvalidValue("it holds no private key, or an encrypted one");
    object.version.value = KVSYNC_UNWRAP(pki::KeyToJwk(key));
    object.readable = KVSYNC_UNWRAP(pki::JwkToPem(object.version.value.Reveal()));
    return {};
  }

  const api::PushSpec& spec_;
  api::NamedBytes data_;
  std::vector<std::string> own_keys_;  // the source's, any of which a template may have used
  std::set<std::string> templated_;
  std::vector<api::PushedObject> objects_;
  EntryLimits limits_;
  pki::MaterialReader certificates_;
};

}  // namespace

Result<> ValidatePush(const api::PushSpec& spec) {
  Faults faults;
  for (const PushItem& item : spec.items) {
    if (const Result<> valid = ValidateKeyRules(RenamingOf(item)); !valid)
      faults.Add(valid.error().At({.field = item.path}));
  }
  if (spec.templated) faults.Check(ValidateTemplates(*spec.templated));
  return faults.result();
}

Result<std::pair<api::ObjectType, std::string>> ParseRemoteKey(std::string_view key) {
  if (!api::MatchesPattern(key, "^((secret|cert|key)/)?[-0-9A-Za-z]{1,127}$"))
    return InvalidValue(
        R"(must be NAME, secret/NAME, cert/NAME or key/NAME, with a name of letters, digits and "-")");
  return std::pair(key.starts_with("cert/")  ? api::ObjectType::kCertificate
                   : key.starts_with("key/") ? api::ObjectType::kKey
                                             : api::ObjectType::kSecret,
                   std::string(Split(key, '/').back()));
}

Result<std::vector<api::PushedObject>> RenderPush(const api::PushSpec& spec, api::NamedBytes data,
                                                  const api::TemplateTexts* texts, std::string_view place) {
  PushRenderer renderer(spec, std::move(data));
  if (spec.templated) KVSYNC_TRY(renderer.AddTemplates(texts, place));
  for (const PushItem& item : spec.items) KVSYNC_TRY(Within(item.path, renderer.AddItem(item)));
  return renderer.Finish();
}

std::string ChainDigest(const SecretBytes& file) {
  return pki::MaterialReader().Read(file).map(DigestOfChain).value_or("");
}

bool HasContent(const api::VaultObject& found, const api::PushedObject& wanted) {
  const api::NewVersion& version = wanted.version;
  if (version.type == api::ObjectType::kKey) return pki::JwkToPem(found.value.Reveal()) == wanted.readable;
  if (found.value != wanted.readable) return false;
  if (version.type == api::ObjectType::kSecret) {
    return (version.content_type.empty() || found.content_type == version.content_type) &&
           (!version.expires || found.expires == version.expires);
  }
  const auto stored = found.tags.find(api::kChainTag);
  const auto chain = version.tags.find(api::kChainTag);
  return stored == found.tags.end() || chain == version.tags.end() || stored->second == chain->second;
}

}  // namespace kvsync::render
