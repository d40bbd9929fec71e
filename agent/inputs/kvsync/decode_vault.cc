#include <re2/re2.h>
#include "api/schema.h"
#include "base/text.h"
#include "identity/credentials.h"
#include "inputs/external_secrets/served.h"
#include "inputs/kvsync/decode.h"

namespace kvsync::inputs {
namespace {

using api::Field;

Result<api::Auth> DecodeAuth(const Field& field) {
  std::vector<std::string> names;
  std::vector<const identity::Credential*> chosen;
  for (const auto credential : identity::kCredentials) {
    if (field[names.emplace_back(credential().name())]) chosen.push_back(&credential());
  }
  if (chosen.size() != 1) {
    return field.Invalid(fmt::format("set exactly one of {} and {}",
                                     Join(std::span(names).first(names.size() - 1), ", "), names.back()));
  }
  Result<api::Auth> auth = chosen[0]->Decode(field[chosen[0]->name()]);
  if (auth) auth->credential = chosen[0];
  return auth;
}

Result<api::AllowRule> DecodeAllowRule(const Field& field, api::RegexLimit& regexes) {
  if (!field["namespaces"] && !field["namespaceSelector"] && !field["namespaceRegexes"]) {
    return field.Invalid(
        "set namespaces, namespaceRegexes or namespaceSelector; an empty namespaceSelector takes every "
        "namespace");
  }
  api::AllowRule rule{.namespaces = field["namespaces"].value().AsList()};
  rule.write = field["write"].value().IsTrue();
  for (const Field& glob : field["objectGlobs"].Children()) rule.object_globs.push_back(Lower(glob.text()));
  Faults faults;
  for (const Field& regex : field["namespaceRegexes"].Children()) {
    if (faults.Check(regexes.Check(regex)) && !regexes.exceeded())
      rule.namespace_regexes.push_back(std::make_shared<const RE2>(regex.text(), RE2::Quiet));
  }
  if (field["namespaceSelector"]) {
    const Result<api::LabelSelector> selector = api::DecodeLabelSelector(field["namespaceSelector"]);
    if (faults.Check(selector)) rule.selector = *selector;
  }
  return faults.Or(std::move(rule));
}

struct Server {
  std::string host;
  std::string port;  // empty for 443
};

// The schema has shown the URL to start with https://HOST[:PORT].
Server ServerOf(const std::string& url) {
  const std::vector<std::string_view> address = Split(Split(url, '/').at(2), ':');
  return {Lower(address[0]), std::string(address.size() > 1 && address[1] != "443" ? address[1] : "")};
}

std::optional<api::EventQueue> DecodeQueue(const Field& url) {
  if (!url) return std::nullopt;
  const auto [host, port] = ServerOf(url.text());
  return api::EventQueue{host, fmt::format("https://{}{}{}/{}", host, port.empty() ? "" : ":", port,
                                           Split(url.text(), '/').at(3))};
}

}  // namespace

Draft<api::VaultSpec> DraftVault(const Field& resource) {
  if (IsExternal(resource.value())) {
    Draft<api::VaultSpec> draft;
    if (const Result<api::VaultSpec> store = DecodeStore(resource); draft.faults.Check(store))
      draft.decoded = *store;
    return draft;
  }
  api::Review review = api::ReviewDefinition(resource);
  const Field spec = resource["spec"];
  api::VaultSpec vault;
  if (review.IsSound(spec["auth"])) {
    if (Result<api::Auth> auth = DecodeAuth(spec["auth"]); review.Check(auth)) vault.auth = std::move(*auth);
  }
  if (review.IsSound(spec["url"])) {
    const auto [host, port] = ServerOf(spec["url"].text());
    vault.host = host;
    vault.port = port;
  }
  if (review.IsSound(spec["events"])) vault.queue = DecodeQueue(spec["events"]["queueUrl"]);
  for (const Field& item : review.Children(spec["allow"])) {
    if (!review.IsSound(item)) continue;
    if (Result<api::AllowRule> rule = DecodeAllowRule(item, review.regexes); review.Check(rule))
      vault.allow.push_back(std::move(*rule));
  }
  return {std::move(vault), std::move(review.faults)};
}

Result<api::VaultSpec> DecodeVault(const Field& resource) {
  auto [vault, faults] = DraftVault(resource);
  return faults.Or(std::move(vault));
}

}  // namespace kvsync::inputs
