// What is made of a secret's value: dotenv, property paths, `extract` and key rules.

#include <set>

#include "base/json.h"
#include "render/document.h"
#include "render/dotenv.h"
#include "render/keys.h"
#include "render/values.h"
#include "tests/fuzz/accounting.h"
#include "tests/fuzz/fuzz.h"

namespace kvsync::fuzz {
namespace {

void CheckDotenv(std::string_view text) {
  const Result<Value> variables = render::ParseDotenv(text);
  FUZZ_CHECK(!Leaks(variables));
  if (!variables) return;
  std::string written;
  for (const Value& variable : variables->children()) {
    written += fmt::format("export {}=\"", variable.name());
    for (const char c : variable.text()) {
      if (c == '"' || c == '\\' || c == '\r') written += '\\';
      written += c == '\r' ? 'r' : c;
    }
    written += "\"\n";
  }
  const Result<Value> again = render::ParseDotenv(written);
  FUZZ_CHECK(again && SameTree(*variables, *again));
}

void CheckProperty(std::string_view text, std::string_view path) {
  const Result<render::Document> document =
      render::Document::Parse(text, api::Format::kUnset, api::Dialect::kNative);
  const Value* found = document ? document->Find(path) : nullptr;
  if (found == nullptr) return;
  const Value* named = document->root().Find(path);
  FUZZ_CHECK(named == nullptr || named == found);
  const SecretBytes selected = document->TextOf(*found);
  FUZZ_CHECK(
      SameTree(*found, found->IsString() ? Value(selected.Reveal()) : ParseJson(selected.Reveal()).value()));
}

bool ExtractKeys(const api::Entry& entry, const SecretBytes& value) {
  render::EntryLimits limits;
  const Result<std::vector<render::Member>> members = render::Extract(entry, value, limits.matching);
  // A property is the user's own text, which messages quote.
  FUZZ_CHECK(!entry.property.empty() || !Leaks(members));
  if (!members) return false;

  const Result<std::vector<render::Member>> keyed = render::ApplyKeyRules(entry, *members, limits);
  if (!keyed) return false;
  std::set<std::string_view> keys;
  for (const render::Member& member : *keyed) {
    FUZZ_CHECK(render::KeyFault(member.name).empty() && keys.insert(member.name).second);
  }
  FUZZ_CHECK(keys.size() == members->size());
  return true;
}

}  // namespace

// The value, a property, then a rewrite's regex and replacement.
bool Values(std::string_view input) {
  const SecretBytes value{std::string(TakePart(input))};
  api::Entry entry{.kind = api::Entry::Kind::kExtract, .property = std::string(TakePart(input))};
  if (const std::string regex(TakePart(input)); !regex.empty()) {
    entry.keys = std::make_shared<api::KeyRules>(
        api::KeyRules{.rewrites = {{regex, std::string(input)}}, .env_case = input.size() % 2 == 0});
  }
  CheckDotenv(value.Reveal());
  CheckDotenvAccounted(value.Reveal());
  CheckYamlAccounted(value.Reveal());
  CheckJsonAccounted(value.Reveal());
  CheckProperty(value.Reveal(), entry.property);
  render::RewriteLimit limit;
  bool taken = !entry.property.empty() && render::SelectValue(entry, value, limit);
  for (const api::Format format : {api::Format::kJson, api::Format::kYaml, api::Format::kDotenv}) {
    entry.format = format;
    for (const api::Dialect dialect : {api::Dialect::kNative, api::Dialect::kExternalSecrets}) {
      entry.dialect = dialect;
      taken |=
          ExtractKeys(entry, value) || (!entry.property.empty() && render::SelectValue(entry, value, limit));
    }
  }
  return taken;
}

}  // namespace kvsync::fuzz
