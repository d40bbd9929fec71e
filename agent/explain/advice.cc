#include "explain/advice.h"

#include <re2/re2.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "base/yaml.h"
#include "explain/commands.h"

namespace kvsync {
extern const std::string_view kAdviceTable;
}

namespace kvsync::explain {
namespace {

// Null for a reason that only a newer agent knows.
const Value& RowOf(const Report& report) {
  static const Value kTable = ParseYamlDocument(kAdviceTable).value();
  return kTable[report.reason];
}

// The name's letter case decides, so that no fact can pass for a command.
bool IsCommand(const std::string& name) { return std::isupper(name[0]) != 0; }

const std::string& Lookup(AdviceValues& values, const std::string& name) {
  return (IsCommand(name) ? values.commands : values.words)[name];
}

// Replaces each $name. Empty if any of them is unknown.
std::string Fill(const std::string& pattern, AdviceValues& values, bool for_shell) {
  std::string filled;
  re2::StringPiece rest(pattern);
  for (std::string before, name; RE2::Consume(&rest, R"((.*?)\$(\w+))", &before, &name);) {
    const std::string& value = Lookup(values, name);
    if (value.empty()) return "";
    filled.append(before).append(for_shell && !IsCommand(name) ? Quoted(value) : value);
  }
  return filled.append(rest.begin(), rest.end());
}

std::vector<Fix> ThoseThatApply(const Value& listed, AdviceValues& values) {
  const auto holds = [&values](const Value& condition) {
    const std::vector<std::string_view> sides = Split(condition.text(), '=');
    const std::string& value = Lookup(values, std::string(sides[0]));
    return sides.size() == 1 ? !value.empty() : value == sides[1];
  };
  std::vector<Fix> fixes;
  for (const Value& item : listed.children()) {
    if (!item["when"].IsNull() && !holds(item["when"])) continue;
    if (std::ranges::any_of(item["unless"].children(), holds)) continue;
    const Value& pattern = item.children().front();
    Fix fix{Fill(pattern.name(), values, false), Fill(pattern.text(), values, true)};
    if (fix.advice.empty() || fix.command.empty()) continue;
    if (fixes.empty() && fix.advice.starts_with("Or "))
      fix.advice.replace(0, 4, Upper(fix.advice.substr(3, 1)));
    if (fix.command == values.commands["EditPod"]) fix.advice += ", in the pod's template";
    fixes.push_back(std::move(fix));
  }
  return fixes;
}

}  // namespace

Link BrokenLink(const Report& report) {
  std::string name = RowOf(report)["link"].text();
  for (const Value& other : RowOf(report)["except"].children()) {
    if (other.name() == report.cause || !report.Fact(other.name()).empty()) name = other.text();
  }
  if (name.empty()) return Link::kResource;
  const auto link = static_cast<Link>(std::ranges::find(kLinkNames, name) - kLinkNames.begin());
  return link == Link::kSecret && !report.node.empty() ? Link::kVolume : link;
}

std::vector<Fix> FixesFor(Cluster& cluster, const Report& report) {
  AdviceValues values = ValuesFor(cluster, report);
  std::vector<Fix> fixes = ThoseThatApply(RowOf(report)["causes"][report.cause], values);
  if (fixes.empty()) fixes = ThoseThatApply(RowOf(report)["fixes"], values);
  return fixes.empty() ? std::vector{ReadLog(report.node)} : fixes;
}

}  // namespace kvsync::explain
