#include "render/check_keys.h"

#include "base/faults.h"
#include "base/text.h"
#include "render/keys.h"
#include "render/render.h"
#include "render/template/lexer.h"
#include "render/template/syntax.h"
#include "render/templates.h"

namespace kvsync::render {
namespace {

KnownKeys FetchedKeys(const api::SecretSpec& spec) {
  KnownKeys keys;
  keys.complete = spec.generated.empty();
  EntryLimits limit;
  for (const api::Entry& entry : spec.entries) {
    if (entry.kind == api::Entry::Kind::kPassword) continue;
    if (!entry.key.empty() || entry.kind == api::Entry::Kind::kValue) {
      keys.names.insert(entry.key);
    } else if (entry.kind == api::Entry::Kind::kTls) {
      const auto renamed = ApplyKeyRules(entry, {{"tls.crt"}, {"tls.key"}, {"ca.crt"}}, limit);
      keys.complete &= renamed.has_value();
      for (const Member& member : renamed.value_or(std::vector<Member>())) keys.names.insert(member.name);
    } else {
      keys.complete = false;
    }
  }
  return keys;
}

Error UnknownKey(const api::Template::Part& part, const tmpl::KeyUse& use, const KnownKeys& fetched) {
  const std::string nearest =
      NearestName(use.key, std::vector<std::string>(fetched.names.begin(), fetched.names.end()));
  const Failure unknown = InvalidSpec(
      R"({}: unknown key "{}"; {})", tmpl::Locate(part.text, use.offset), Abbreviate(use.key, 100),
      nearest.empty() ? "add an entry with that key" : fmt::format(R"(did you mean "{}"?)", nearest));
  return unknown.value().At({.field = part.path});
}

// Gives the warnings.
std::vector<Error> CheckTemplateKeys(const api::Template& templates, const KnownKeys& fetched,
                                     Faults& faults) {
  std::vector<Error> warnings;
  for (const api::Template::Part& part : templates.parts) {
    const Result<tmpl::Program> program = tmpl::Parse(part.text);
    if (!program) continue;
    bool warned = false;
    std::set<std::string> unknown;
    for (const tmpl::KeyUse& use : tmpl::FindKeyUses(*program)) {
      if (fetched.names.contains(use.key)) continue;
      if (use.by_index && templates.dialect == api::Dialect::kExternalSecrets) continue;
      if (!use.always) {
        if (!std::exchange(warned, true)) warnings.push_back(UnknownKey(part, use, fetched));
      } else if (unknown.emplace(use.key).second) {
        // Finding the position and a near name takes time.
        faults.full() ? faults.Omit() : faults.Add(UnknownKey(part, use, fetched));
      }
    }
  }
  return warnings;
}

}  // namespace

KnownKeys KeysOf(const api::SecretSpec& spec) {
  const api::Template* templates = spec.target.templated.get();
  if (templates == nullptr || !GivesData(*templates)) return FetchedKeys(spec);
  KnownKeys keys = templates->merge ? FetchedKeys(spec) : KnownKeys();
  for (const api::Template::Part& part : templates->parts) {
    if (part.into != api::Template::Into::kData) continue;
    keys.complete &= !part.gives_keys;
    if (!part.gives_keys) keys.names.insert(part.key);
  }
  return keys;
}

Result<> CheckKeysSuitType(std::string_view type, const std::set<std::string>& keys) {
  api::NamedBytes data;
  // The API server takes this value under any key of any type.
  for (const std::string& key : keys) data.emplace(key, SecretBytes("{}"));
  return CheckSecret(type, data);
}

Result<std::vector<Error>> CheckKeys(const api::SecretSpec& spec) {
  Faults faults;
  // With Merge, the Secret may have the key from another writer.
  if (const KnownKeys keys = KeysOf(spec); keys.complete && spec.target.policy == api::Policy::kOwn) {
    if (const Result<> suits = CheckKeysSuitType(spec.target.type, keys.names); !suits)
      faults.Add(suits.error().At({.field = "spec.target.type"}));
  }
  const KnownKeys fetched = FetchedKeys(spec);
  std::vector<Error> warnings;
  if (spec.target.templated && fetched.complete)
    warnings = CheckTemplateKeys(*spec.target.templated, fetched, faults);
  return faults.Or(std::move(warnings));
}

}  // namespace kvsync::render
