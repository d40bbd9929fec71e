#include "inputs/external_secrets/external_secrets.h"
#include "render/template/template.h"

namespace kvsync::inputs::importer {
namespace {

// Each gives null if the rule cannot be carried over.

Value ConvertTransform(const Field& text) {
  if (!text.Require()) return {};
  const Result<> valid = render::tmpl::CheckSyntax(text.Text());
  if (valid) return Value::Object({{"template", text.Copy()}});
  text.Problem("kvsync cannot run this template: " + valid.error().message());
  return {};
}

Value ConvertMerge(const Field& merge) {
  Value rule = Value::Object();
  const std::string_view strategy = merge["strategy"].OneOf({"Extract", "JSON"});
  const Field into = merge["into"];
  if (strategy.empty() || (strategy == "JSON" && !into.Require())) return {};
  strategy == "JSON" ? into.CopyTo(rule, "into") : into.Skip();
  if (!merge["priority"].Items().empty()) rule.Add("last", merge["priority"].CopyTree());
  if (merge["priorityPolicy"].OneOf({"Strict", "IgnoreNotFound"}) == "IgnoreNotFound")
    rule.Add("optional", true);
  if (merge["conflictPolicy"].OneOf({"Error", "Ignore"}) == "Ignore") rule.Add("overwrite", true);
  return Value::Object({{"merge", merge.Traced(std::move(rule))}});
}

Value ConvertRewrite(const Field& rewrite) {
  const Field regexp = rewrite["regexp"];
  const Field transform = rewrite["transform"];
  const Field merge = rewrite["merge"];
  if ((regexp ? 1 : 0) + (transform ? 1 : 0) + (merge ? 1 : 0) != 1) {
    rewrite.Problem("needs one of regexp, transform and merge");
    return {};
  }
  if (!regexp) return merge ? ConvertMerge(merge) : ConvertTransform(transform["template"]);
  return regexp.Traced(
      Value::Object({{"regex", regexp["source"].Text()}, {"replacement", regexp["target"].Text()}}));
}

}  // namespace

std::optional<Value> ConvertKeyRules(const Field& item, const Field& source) {
  Value rules = Value::Array();
  bool same = true;
  for (const Field& rewrite : item["rewrite"].Items())
    same &= !rules.Push(ConvertRewrite(rewrite)).children().back().IsNull();
  if (!same) return std::nullopt;

  // Names are converted only if there is no rewrite, and a vault's own never need it.
  if (rules.children().empty()) {
    if (source.value().name() == "find") return Value::Object();
    if (source["conversionStrategy"].Text() == "Unicode") return Value::Object({{"escape", true}});
    rules.Push(Value::Object({{"regex", "[^-._A-Za-z0-9]"}, {"replacement", "_"}}));
  }
  return Value::Object({{"rewrite", item["rewrite"].Traced(std::move(rules))}});
}

}  // namespace kvsync::inputs::importer
