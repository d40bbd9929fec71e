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

  Review Run(const Field& document) {
    Check(root_, document);
    for (const auto& [name, error] : missing_) {
      // A field that lies in the wrong place has been reported there.
      if (!strays_.contains(name)) review_.faults.Add(error);
    }
    return std::move(review_);
  }

 private:
  // Returns whether the check passed.
  bool Note(const Result<>& checked) {
    if (!checked) review_.Refuse(checked.error().place().field);
    return review_.faults.Check(checked);
  }

  void Check(const Value& schema, const Field& field) {
    const std::string& wanted = schema["type"].text();
    const std::string_view found = TypeOf(field.value());
    if (found != wanted) {
      const bool unquoted = wanted == "string" && !field.text().empty();
      Note(field.Invalid(
          fmt::format("must be of type {}, not {}{}", wanted, found, unquoted ? "; quote it" : "")));
    } else if (wanted == "string") {
      Note(CheckString(schema, field));
    } else if (wanted == "integer") {
      Note(CheckBounds(schema, field, *field.value().AsInt(), "minimum", "maximum", ""));
    } else if (wanted == "array") {
      CheckArray(schema, field);
    } else if (wanted == "object") {
      CheckObject(schema, field);
    }
  }

  void CheckArray(const Value& schema, const Field& field) {
    if (!Note(CheckBounds(schema, field, std::ssize(field.value().children()), "minItems", "maxItems",
                          " items")))
      return;
    const std::vector<std::string> unique = schema["x-kubernetes-list-map-keys"].AsList();
    std::set<std::string_view> seen;
    for (const Field& item : field.Children()) {
      Check(schema["items"], item);
      if (unique.empty()) continue;
      const Field key = item[unique[0]];
      if (key && review_.IsSound(key) && !seen.insert(key.text()).second)
        Note(key.Invalid("an earlier entry has the same " + unique[0]));
    }
  }

  void CheckObject(const Value& schema, const Field& field) {
    const Value* any_member = schema.Find("additionalProperties");
    // Such as metadata, whose fields are the API server's business.
    if (any_member == nullptr && schema.Find("properties") == nullptr) return;

    int64_t present = 0;
    // For each unknown member, the field that it is a slip for; empty if it may be any.
    std::set<std::string> meant;
    for (const Field& member : field.Children()) {
      const std::string& name = member.value().name();
      const Value* rule = any_member != nullptr ? any_member : schema["properties"].Find(name);
      if (rule == nullptr) {
        // Advice takes time, and would not be shown.
        const bool shown = !review_.faults.full();
        Note(member.Invalid("unknown field" + (shown ? Advice(schema, name) : "")));
        meant.insert(shown ? NearestName(name, NamesIn(schema)) : "");
        strays_.insert(name);
        continue;
      }
      // An agent of another release may have written the status, and that must not stop this one.
      if (!member || (&schema == &root_ && name == "status")) continue;
      ++present;
      Check(*rule, member);
    }
    for (const Value& name : schema["required"].children()) {
      const Field required = field[name.text()];
      if (required) continue;
      review_.Refuse(required.place().field);
      if (!meant.contains(name.text()) && !meant.contains(""))
        missing_.emplace_back(name.text(), required.Invalid("is required").value());
    }
    if (meant.empty())
      Note(CheckBounds(schema, field, present, "minProperties", "maxProperties", " members"));
  }

  static std::vector<std::string> NamesIn(const Value& schema) {
    std::vector<std::string> names;
    for (const Value& property : schema["properties"].children()) names.push_back(property.name());
    return names;
  }

  std::string Advice(const Value& schema, const std::string& name) const {
    std::vector<std::string> homes;
    FindHomes(root_, name, "", homes);
    if (!homes.empty()) return "; it belongs at " + Join(homes, " or ");
    const std::vector<std::string> names = NamesIn(schema);
    return DidYouMean(name, names, "; the fields here are " + Join(names, ", "));
  }

  const Value& root_;
  Review review_;
  std::set<std::string> strays_;                        // the names of unknown fields
  std::vector<std::pair<std::string, Error>> missing_;  // required fields, by name
};

}  // namespace

Review ReviewSchema(const Value& schema, const Field& document) { return Checker(schema).Run(document); }

Result<> CheckSchema(const Value& schema, const Field& document) {
  return ReviewSchema(schema, document).faults.result();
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

}  // namespace kvsync::api
