#include "gate/checks.h"

#include <re2/re2.h>

#include "base/faults.h"
#include "base/json.h"
#include "base/text.h"
#include "base/yaml.h"
#include "gate/certificates.h"

namespace kvsync::gate {
namespace {

// Any line of text is a YAML scalar, so `yaml` asks for more than that.
bool IsYamlCollection(std::string_view text) {
  const auto documents = ParseYaml(text);
  return documents && !documents->empty() &&
         std::ranges::all_of(*documents, [](const Value& each) { return each.IsObject() || each.IsArray(); });
}

// RFC 3986 with an authority, which may list several hosts. A password with a bare "@", "/", "#" or "%" in it
// fails.
bool IsUrl(std::string_view text) {
  static const RE2 kUrl = [] {
    const std::string_view plain = R"([-\w.~!$&'()*+,;=]|%[[:xdigit:]]{2})";
    const std::string host = R"((?:[-\w.~%]+|\[[[:xdigit:]:.]+\])(?::\d{1,5})?)";
    return RE2(fmt::format(
        R"([[:alpha:]][-+.:[:alnum:]]*://(?:(?:{0}|:)*@)?{1}(?:,{1})*(?:[/?;#](?:{0}|[:@/?#\[\]])*)?)", plain,
        host));
  }();
  return RE2::FullMatch(text, kUrl);
}

bool HasFormat(std::string_view text, std::string_view format) {
  if (format == "json") return ParseJson(text).has_value();
  if (format == "yaml") return IsYamlCollection(text);
  return format == "url" ? IsUrl(text) : !PemLabels(text).empty();
}

// The rule that the value breaks; empty if none.
std::string BrokenRule(const api::Check& check, std::string_view value) {
  if (check.min_length && value.size() < *check.min_length)
    return fmt::format("minLength: {}", *check.min_length);
  if (check.max_length && value.size() > *check.max_length)
    return fmt::format("maxLength: {}", *check.max_length);
  if (!check.matches.empty() && !RE2::PartialMatch(value, RE2(check.matches, RE2::Quiet)))
    return "matches: " + check.matches;
  return check.format.empty() || HasFormat(value, check.format) ? "" : "format: " + check.format;
}

Result<> RunEach(const api::SecretSpec& spec, const api::NamedBytes& data, bool is_whole) {
  Faults faults(is_whole ? Faults::kForStatus : Faults::kForValidate);
  for (size_t i = 0; spec.rotation && i < spec.rotation->checks.size(); ++i) {
    const api::Check& check = spec.rotation->checks[i];
    const auto fail = [&](const std::string& problem) {
      const Error error(Reason::kCheckFailed, Next::kWait, fmt::format("key {} {}", check.key, problem));
      faults.Add(error.With("key", check.key).At({.field = fmt::format("spec.rotation.checks[{}]", i)}));
    };
    const auto may_lack_it = [&check](const api::Entry& entry) {
      return entry.optional && entry.key == check.key;
    };
    if (const auto found = data.find(check.key); found != data.end()) {
      if (const std::string rule = BrokenRule(check, found->second.Reveal()); !rule.empty())
        fail(fmt::format("fails the check {}", rule));
    } else if (is_whole && std::ranges::none_of(spec.entries, may_lack_it)) {
      fail("is missing");
    }
  }
  return faults.result();
}

}  // namespace

Result<> RunChecks(const api::SecretSpec& spec, const api::NamedBytes& data) {
  return RunEach(spec, data, true).map_error([](const Error& error) {
    return error.Adding(", so nothing new is delivered");
  });
}

Result<> RunChecksOffline(const api::SecretSpec& spec) {
  if (!spec.target.templated) return {};
  api::NamedBytes known;
  for (const api::Template::Part& part : spec.target.templated->parts) {
    const bool plain = part.object.empty() && !part.gives_keys && part.text.find("{{") == std::string::npos;
    if (plain && part.into == api::Template::Into::kData) known.emplace(part.key, SecretBytes(part.text));
  }
  return RunEach(spec, known, false);
}

}  // namespace kvsync::gate
