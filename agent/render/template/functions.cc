#include "render/template/functions.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "render/template/caps.h"

namespace kvsync::render::tmpl {
namespace {

auto Tables() {
  return std::array{LogicFunctions(), TextFunctions(), CollectionFunctions(), EncodingFunctions(),
                    WordFunctions(),  ListFunctions(), NumberFunctions(),     RegexFunctions(),
                    HashFunctions(),  UrlFunctions(),  CertificateFunctions()};
}

// What the parameter wants, if the argument is not that.
std::string_view Unmet(char parameter, const Datum& argument) {
  switch (parameter) {
    case 't':
      return argument.kind() == Kind::kString ? "" : "text (toString converts)";
    case 'i':
      return argument.kind() == Kind::kNumber && argument.AsInt() ? "" : "a whole number (int converts)";
    case 'l':
      return argument.kind() == Kind::kArray ? "" : "a list";
    case 'm':
      return argument.kind() == Kind::kObject ? "" : "a map";
    case 'p':
      return argument.IsNil() ? "a value (default supplies one)" : "";
    default:
      return "";
  }
}

}  // namespace

const Function* FindFunction(std::string_view name) {
  for (const std::span<const Function> table : Tables()) {
    for (const Function& function : table) {
      if (function.name == name) return &function;
    }
  }
  // Sprig's `must` forms return the errors that the others hide. Here none is hidden.
  constexpr std::string_view kMust = "must";
  if (!name.starts_with(kMust) || name.size() == kMust.size()) return nullptr;
  name.remove_prefix(kMust.size());
  const std::string plain = Lower(name.substr(0, 1)).append(name.substr(1));
  return plain == name || plain.starts_with(kMust) ? nullptr : FindFunction(plain);
}

std::string_view WhyRefused(std::string_view name) {
  constexpr auto kRefused = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"now ago date dateInZone date_in_zone dateModify date_modify mustDateModify must_date_modify htmlDate "
       "htmlDateInZone toDate mustToDate unixEpoch duration durationRound",
       "templates have no clock or calendar, so that the data changes only with the vault; store the text "
       "there, or read an object's dates with `metadata`"},
      {"randAlpha randAlphaNum randAscii randNumeric randBytes randInt shuffle uuidv4 encryptAES "
       "genPrivateKey genCA genCAWithKey genSelfSignedCert genSelfSignedCertWithKey genSignedCert "
       "genSignedCertWithKey",
       "its result would differ at each run; make the value once, and store it in the vault"},
      {"env expandenv", "templates cannot read the environment; write the text, or fetch it from the vault"},
      {"getHostByName",
       "templates cannot reach the network; write the address, or let the program look the name up"},
      {"addf add1f subf mulf divf",
       "there is no decimal arithmetic; use whole numbers, with add, sub, mul and div"},
      {"typeOf typeIs typeIsLike call",
       "it depends on Go's own types; kindIs tells text, lists and maps apart"},
      {"derivePassword decryptAES buildCustomCert", "store its result in the vault instead"},
      {"semver semverCompare", "compare the parts, from splitList and atoi"},
  });
  for (const auto& [names, why] : kRefused) {
    if (std::ranges::count(Split(names, ' '), name) > 0) return why;
  }
  return "";
}

std::vector<std::string> FunctionNames() {
  std::vector<std::string> names;
  for (const std::span<const Function> table : Tables()) {
    for (const Function& function : table) names.emplace_back(function.name);
  }
  return names;
}

Result<> CheckArguments(const Function& function, std::span<const Datum> arguments) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    const char parameter = i < function.parameters.size() ? function.parameters[i] : function.rest;
    if (const std::string_view wanted = Unmet(parameter, arguments[i]); !wanted.empty()) {
      return InvalidValue("argument {} is {}, and must be {}", i + 1, arguments[i].KindName(), wanted);
    }
  }
  return {};
}

Failure TooLarge() {
  return InvalidValue("the result is too large; text may have {} MiB", kMaxTextBytes >> 20);
}

}  // namespace kvsync::render::tmpl
