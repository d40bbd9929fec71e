#include "api/variables.h"

#include <re2/re2.h>

#include <algorithm>

#include "api/field.h"
#include "api/schema.h"
#include "base/text.h"

namespace kvsync::api {
namespace {

// A stand-in is a format for its number. No converter changes the spelling of one, and none looks like text
// that a person would write.
constexpr std::string_view kWordForm = "zqv7x{}z";
constexpr std::string_view kVersionForm = "zqv7x{:026}z";
constexpr std::string_view kVaultForm = "https://zqv7u{}z.vault.azure.net";
constexpr std::string_view kQueueForm = "https://zqv7u{}z.queue.core.windows.net/queue";
constexpr std::string_view kIntervalForm = "3{:05}01s";

const RE2& StandInPattern() {
  static const RE2 kPattern(
      R"(zqv7x\d+z|https://zqv7u\d+z\.(?:vault\.azure\.net|queue\.core\.windows\.net/queue)|3\d{5}01s)");
  return kPattern;
}

// "$$" is Flux's way to write a dollar sign.
const RE2& VariablePattern() {
  static const RE2 kPattern(R"(\$\$|\$\{[A-Za-z_]\w{0,99}(?:[-:=/#%^,][^{}\n]{0,200})?\})");
  return kPattern;
}

// Replaces each match with what `replace` gives for it and its offset.
template <typename Replace>
std::string ReplaceEach(std::string_view text, const RE2& pattern, Replace replace) {
  std::string result;
  size_t done = 0;
  re2::StringPiece match;
  while (pattern.Match({text.data(), text.size()}, done, text.size(), RE2::UNANCHORED, &match, 1)) {
    const size_t start = match.data() - text.data();
    result.append(text.substr(done, start - done)).append(replace(text.substr(start, match.size()), start));
    done = start + match.size();
  }
  return result.append(text.substr(done));
}

// For the fields whose whole text has one form, however much of it is variable. Empty for the others.
std::string_view WholeForm(std::string_view field) {
  if (field == "url" || field == "vaultUrl") return kVaultForm;
  if (field == "queueUrl") return kQueueForm;
  if (field == "refreshInterval" || field == "minAge" || field == "timeout" ||
      field == "kvsync.io/refresh-interval")
    return kIntervalForm;
  return field == "keyvaultName" || field == "keyvaultname" ? kWordForm : "";
}

bool IsChoiceField(std::string_view field) {
  return MatchesPattern(field,
                        "^(kind|objectType|decode|part|format|keyFormat|case|policy|onDelete|mode|operator|"
                        "optional|immutable|adopt|dialect|cloudName|use[A-Z].*|objects|objectFormat|"
                        "objectEncoding|objectVersionHistory|filePermission|suspend|onFailure|minLength|"
                        "maxLength)$");
}

// In a class's `objects`, which is YAML inside a string: the field on whose line `before` ends.
std::string FieldOnLine(std::string_view before) {
  static const RE2 kField(R"((\w+)["']?\s*:[^:]*$)");
  before.remove_prefix(before.size() - std::min<size_t>(before.size(), 300));
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  std::string field = "objects";
  RE2::PartialMatch({line.data(), line.size()}, kField, &field);
  return field;
}

bool EndsInAction(std::string_view before) {
  before.remove_prefix(before.size() - std::min<size_t>(before.size(), 1000));
  const size_t open = before.rfind("{{");
  return open != std::string_view::npos && before.find("}}", open) == std::string_view::npos;
}

// A slip for a group's name must stay a fault, so only a name in capitals can be a variable here.
bool NamesGroup(std::string_view variable, const Value& rewrite) {
  const std::string name(variable.substr(2, variable.find_first_of("-:=/#%^,}") - 2));
  return name != Upper(name) || std::ranges::any_of(rewrite.children(), [&](const Value& member) {
           return member.text().find("<" + name + ">") != std::string::npos;
         });
}

void Append(Value& parent, std::string_view name, Value child) {
  parent.IsObject() ? parent.Add(name, std::move(child)) : parent.Push(std::move(child));
}

}  // namespace

class Variables::Filler {
 public:
  Filler(Variables& variables, Choices choices) : variables_(variables), choices_(choices) {}

  Value Fill(const Value& value, const Value& parent, const std::string& path) {
    Value filled = value.IsString() ? FillField(value, parent, path) : Value(value.kind(), value.text());
    filled.set_position(value.position());
    for (const Value& child : value.children()) {
      const std::string below = value.IsArray() ? fmt::format("{}[{}]", path, filled.children().size())
                                                : MemberPath(path, child.name());
      const std::string name = FillText(child.name(), [](std::string_view, size_t) { return kWordForm; });
      if (name != child.name()) uses.push_back({below, child.position().line});
      Append(filled, name, Fill(child, value, below));
    }
    return filled;
  }

  std::vector<Use> uses;

 private:
  std::string StandIn(std::string_view form, std::string_view original) {
    const auto [entry, fresh] = variables_.stand_ins_.try_emplace(fmt::format("{} {}", form, original));
    if (fresh) {
      entry->second = fmt::format(fmt::runtime(form), variables_.originals_.size());
      variables_.originals_.emplace(entry->second, original);
    }
    return entry->second;
  }

  // `form_at` gives the form for a variable at an offset, or nothing to leave it alone.
  template <typename FormAt>
  std::string FillText(const std::string& text, FormAt form_at) {
    if (text.find("${") == std::string::npos) return text;
    return ReplaceEach(text, VariablePattern(), [&](std::string_view variable, size_t offset) {
      const std::string_view form = variable == "$$" ? "" : form_at(variable, offset);
      return form.empty() ? std::string(variable) : StandIn(form, variable);
    });
  }

  Value FillField(const Value& value, const Value& parent, const std::string& path) {
    const std::string& text = value.text();
    if (text.find("${") == std::string::npos) return text;
    // The members of these maps have names of the user's own.
    const bool own_name = MatchesPattern(parent.name(), "^(labels|matchLabels|annotations|tags|data)$") &&
                          !value.name().starts_with("kvsync.io/");
    const std::string field = own_name ? "" : value.name();
    if (own_name && parent.name() == "annotations") return text;

    bool choice = false;
    std::string filled = FillText(text, [&](std::string_view variable, size_t offset) -> std::string_view {
      const std::string_view before = std::string_view(text).substr(0, offset);
      if (parent.name() == "data" && !EndsInAction(before)) return "";
      if ((field == "replacement" || field == "target") && NamesGroup(variable, parent)) return "";
      const std::string name = field == "objects" ? FieldOnLine(before) : field;
      choice |= IsChoiceField(name);
      return MatchesPattern(name, "[Vv]ersions?$") ? kVersionForm : kWordForm;
    });
    if (filled == text) return text;
    uses.push_back({path, value.position().line, choice});
    if (const std::string_view form = WholeForm(field); !form.empty()) return StandIn(form, Trim(text));
    if (!choice || choices_ == Choices::kKept) return filled;
    // The one choice that is required.
    return field == "operator" ? Value(parent["values"].children().empty() ? "Exists" : "In") : Value();
  }

  Variables& variables_;
  const Choices choices_;
};

bool Variables::Filled::Touches(std::string_view part) const {
  return std::ranges::any_of(uses,
                             [part](const Use& use) { return use.path.find(part) != std::string::npos; });
}

bool Variables::MayBeIn(const Value& manifest) {
  return manifest.text().find("${") != std::string::npos || manifest.name().find("${") != std::string::npos ||
         std::ranges::any_of(manifest.children(), MayBeIn);
}

Variables::Filled Variables::Fill(const Value& manifest, Choices choices) {
  if (!MayBeIn(manifest)) return {manifest};
  Filler filler(*this, choices);
  Value filled = filler.Fill(manifest, Value(), "");
  return {std::move(filled), std::move(filler.uses)};
}

std::string Variables::RestoreText(std::string_view text) const {
  if (originals_.empty()) return std::string(text);
  return ReplaceEach(text, StandInPattern(), [this](std::string_view found, size_t) {
    const auto original = originals_.find(found);
    return original == originals_.end() ? found : std::string_view(original->second);
  });
}

Value Variables::Restore(const Value& made) const {
  Value restored(made.kind(), RestoreText(made.text()));
  restored.set_position(made.position());
  for (const Value& child : made.children()) Append(restored, RestoreText(child.name()), Restore(child));
  return restored;
}

}  // namespace kvsync::api
