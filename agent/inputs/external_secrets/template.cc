#include "render/template/template.h"

#include <algorithm>

#include "base/text.h"
#include "inputs/external_secrets/external_secrets.h"

namespace kvsync::inputs::importer {
namespace {

bool CanRun(const Field& text) {
  const Result<> valid = render::tmpl::CheckSyntax(text.Text());
  if (!valid) text.Problem("kvsync cannot run this template: " + valid.error().message());
  return valid.has_value();
}

// Adds the items of our `from` that one item of templateFrom stands for.
void ConvertTemplateFrom(const Field& item, Value& from) {
  Value common = Value::Object();
  ConvertDecoding(item["valuesDecodingStrategy"], common);
  const std::string into = Lower(item["target"].Text());
  if (into == "labels" || into == "annotations") {
    common.Add("into", into);
  } else if (!into.empty() && into != "data") {
    item["target"].Problem("must be one of Data, Labels, Annotations");
    return item.Skip();
  }

  for (const char* kind : {"configMap", "secret"}) {
    for (const Field& each : item[kind]["items"].Items()) {
      Value source = Value::Object(
          {{kind, Value::Object({{"name", item[kind]["name"].Copy()}, {"key", each["key"].Copy()}})}});
      if (each["templateAs"].OneOf({"Values", "KeysAndValues"}) == "KeysAndValues") source.Add("as", "keys");
      for (const Value& field : common.children()) source.Add(field.name(), field);
      from.Push(each.Traced(std::move(source)));
    }
  }
  if (const Field literal = item["literal"]; literal && CanRun(literal))
    from.Push(common.Add("literal", literal.Copy()));
}

// Plain text goes to the target, and templates to its template.
void ConvertTemplateMetadata(const Field& metadata, Value& target, Value& converted) {
  for (const char* section : {"labels", "annotations"}) {
    Value plain = Value::Object();
    Value templated = Value::Object();
    for (const Field& member : metadata[section].Members()) {
      const bool is_plain = member.Text().find("{{") == std::string::npos;
      if (is_plain || CanRun(member))
        (is_plain ? plain : templated).Add(member.value().name(), member.Copy());
    }
    if (!plain.children().empty()) target.Add(section, std::move(plain));
    if (!templated.children().empty()) converted.Add(section, std::move(templated));
  }
  for (const Field& finalizer : metadata["finalizers"].Items())
    finalizer.Problem("kvsync sets no finalizers");
}

}  // namespace

bool ConvertTemplate(const Field& templated, Value& target) {
  templated["type"].CopyTo(target, "type");
  const bool merges = templated["mergePolicy"].OneOf({"Replace", "Merge"}) == "Merge";
  const std::vector<Field> sources = templated["templateFrom"].Items();
  const std::vector<Field> texts = templated["data"].Members();
  const bool replaces = !merges && !(sources.empty() && texts.empty());
  if (const Field engine = templated["engineVersion"];
      engine && engine.Text() != "v2" && !(sources.empty() && texts.empty())) {
    engine.Problem("only v2 templates can be carried over, as v1 has other functions");
    templated.Skip();
    return false;
  }

  Value converted = Value::Object();
  if (merges) converted.Add("mode", "Merge");
  ConvertTemplateMetadata(templated["metadata"], target, converted);
  Value from = Value::Array();
  Value data = Value::Object();
  for (const Field& item : sources) ConvertTemplateFrom(item, from);
  for (const Field& text : texts) {
    if (CanRun(text)) data.Add(text.value().name(), text.Copy());
  }
  const auto gives_data = [](const Value& source) { return source["into"].IsNull(); };
  if (replaces && data.children().empty() && std::ranges::none_of(from.children(), gives_data)) {
    if (texts.empty() && !from.children().empty())
      templated["mergePolicy"].Problem("no template gives data, so the Secret would be empty; set Merge");
    return false;
  }

  if (!from.children().empty()) converted.Add("from", templated["templateFrom"].Traced(std::move(from)));
  if (!data.children().empty()) converted.Add("data", std::move(data));
  if (converted.children().size() > (merges ? 1 : 0)) target.Add("template", converted);
  return true;
}

}  // namespace kvsync::inputs::importer
