#include "api/schema.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <set>

#include "base/text.h"

namespace kvsync::api {
namespace {

std::string_view TypeOf(const Value& value) {
  // In the order of Value::Kind.
  constexpr std::array kNames{"null", "boolean", "number", "string", "array", "object"};
  const bool whole = value.kind() == Value::Kind::kNumber && value.AsInt();
  return whole ? "integer" : kNames[static_cast<size_t>(value.kind())];
}

// Lists the paths under `schema` at which a field of this name exists.
void FindHomes(const Value& schema, const std::string& name, const std::string& path,
               std::vector<std::string>& homes) {
  if (const Value* items = schema.Find("items")) FindHomes(*items, name, path + "[]", homes);
  for (const Value& property : schema["properties"].children()) {
    const std::string below = fmt::format("{}{}{}", path, path.empty() ? "" : ".", property.name());
    if (below == "status") continue;
    if (property.name() == name) homes.push_back(below);
    FindHomes(property, name, below, homes);
  }
}

Result<> CheckBounds(const Value& schema, const Field& field, int64_t amount, std::string_view least,
                     std::string_view most, std::string_view unit) {
  if (const auto bound = schema[least].AsInt(); bound && amount < *bound) {
    return field.Invalid(*bound == 1 && !unit.empty() ? "must not be empty"
                                                      : fmt::format("must be at least {}{}", *bound, unit));
  }
  if (const auto bound = schema[most].AsInt(); bound && amount > *bound) {
    return field.Invalid(fmt::format("must be at most {}{}", *bound, unit));
  }
  return {};
}

Result<> CheckString(const Value& schema, const Field& field) {
  const std::string& text = field.text();
  const auto characters = std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; });
  KVSYNC_TRY(CheckBounds(schema, field, characters, "minLength", "maxLength", " characters"));
  if (const std::vector<std::string> choices = schema["enum"].AsList();
      !choices.empty() && std::ranges::find(choices, text) == choices.end()) {
    return field.Invalid("must be one of " + Join(choices, ", ") + DidYouMean(text, choices));
  }
  if (const Value* pattern = schema.Find("pattern");
      pattern != nullptr && !MatchesPattern(text, pattern->text())) {
    return field.Invalid(
        Trim(fmt::format("must match {}. {}", pattern->text(), schema["description"].text())));
  }
  return {};
}

class Checker {
 public:
  explicit Checker(const Value& root) : root_(root) {}

  Result<> Check(const Value& schema, const Field& field) const {
    const std::string& wanted = schema["type"].text();
    const std::string_view found = TypeOf(field.value());
    if (found != wanted) {
      const bool unquoted = wanted == "string" && !field.text().empty();
      return field.Invalid(
          fmt::format("must be of type {}, not {}{}", wanted, found, unquoted ? "; quote it" : ""));
    }
    if (wanted == "string") return CheckString(schema, field);
    if (wanted == "integer")
      return CheckBounds(schema, field, *field.value().AsInt(), "minimum", "maximum", "");
    if (wanted == "array") return CheckArray(schema, field);
    if (wanted == "object") return CheckObject(schema, field);
    return {};
  }

 private:
  Result<> CheckArray(const Value& schema, const Field& field) const {
    KVSYNC_TRY(
        CheckBounds(schema, field, std::ssize(field.value().children()), "minItems", "maxItems", " items"));
    const std::vector<std::string> unique = schema["x-kubernetes-list-map-keys"].AsList();
    std::set<std::string_view> seen;
    for (const Field& item : field.Children()) {
      KVSYNC_TRY(Check(schema["items"], item));
      if (!unique.empty() && !seen.insert(item.value()[unique[0]].text()).second) {
        return item[unique[0]].Invalid("an earlier entry has the same " + unique[0]);
      }
    }
    return {};
  }

  Result<> CheckObject(const Value& schema, const Field& field) const {
    const Value* any_member = schema.Find("additionalProperties");
    // Such as metadata, whose fields are the API server's business.
    if (any_member == nullptr && schema.Find("properties") == nullptr) return {};

    int64_t present = 0;
    for (const Field& member : field.Children()) {
      const Value* rule =
          any_member != nullptr ? any_member : schema["properties"].Find(member.value().name());
      if (rule == nullptr) return member.Invalid("unknown field" + Advice(schema, member.value().name()));
      // An agent of another release may have written the status, and that must not stop this one.
      if (!member || (&schema == &root_ && member.value().name() == "status")) continue;
      ++present;
      KVSYNC_TRY(Check(*rule, member));
    }
    for (const Value& name : schema["required"].children()) {
      if (!field[name.text()]) return field[name.text()].Invalid("is required");
    }
    return CheckBounds(schema, field, present, "minProperties", "maxProperties", " members");
  }

  std::string Advice(const Value& schema, const std::string& name) const {
    std::vector<std::string> homes;
    FindHomes(root_, name, "", homes);
    if (!homes.empty()) return "; it belongs at " + Join(homes, " or ");
    std::vector<std::string> names;
    for (const Value& property : schema["properties"].children()) names.push_back(property.name());
    return DidYouMean(name, names, "; the fields here are " + Join(names, ", "));
  }

  const Value& root_;
};

}  // namespace

Result<> CheckSchema(const Value& schema, const Field& document) {
  return Checker(schema).Check(schema, document);
}

bool MatchesPattern(std::string_view text, std::string_view pattern) {
  static std::mutex mutex;
  static std::map<std::string, RE2, std::less<>> compiled;
  const std::lock_guard lock(mutex);
  auto found = compiled.find(pattern);
  if (found == compiled.end()) found = compiled.try_emplace(std::string(pattern), std::string(pattern)).first;
  return RE2::PartialMatch(re2::StringPiece(text.data(), text.size()), found->second);
}

bool IsObjectName(std::string_view text) {
  return text.size() <= 253 &&
         MatchesPattern(text, R"(^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$)");
}

Result<> CheckRegex(const Field& field) {
  const RE2 regex(field.text(), RE2::Quiet);
  if (!regex.ok()) return field.Invalid("must be a valid RE2 expression: " + regex.error());
  return {};
}

}  // namespace kvsync::api
