#include "render/template/template.h"
#include "inputs/external_secrets/external_secrets.h"

namespace kvsync::inputs::importer {
namespace {

using Templates = std::map<std::string, Value>;

// A later template replaces an earlier one for its key, even if it cannot be carried over.
void SetTemplate(const Field& origin, const std::string& key, const std::string& text, Templates& templates) {
  templates.erase(key);
  if (const Result<> valid = render::tmpl::Validate({.data = {{key, text}}}); !valid)
    return origin.Problem("kvsync cannot run this template: " + valid.error().message());
  templates.emplace(key, origin.Traced(text));
}

void InlineConfigMap(const Field& from, Document& document, Context& context, Templates& templates) {
  const Field reference = from["configMap"];
  const Field decoding = from["valuesDecodingStrategy"];
  if (!reference || from["secret"] || from["literal"] || (decoding && decoding.Text() != "None") ||
      (from["target"] && from["target"].Text() != "Data")) {
    return from.Problem("only a ConfigMap's templates for data can be carried over; write this under data");
  }
  const Document* map = context.Find("ConfigMap", document.ns(), reference["name"].Text());
  if (map == nullptr)
    return reference.Problem("add this ConfigMap to the input, to have its templates copied");
  reference.Note(
      "its templates are copied into the resource, so later edits to the ConfigMap have no effect");
  for (const Field& item : reference["items"].Items()) {
    const Field key = item["key"];
    const Value* text = map->manifest()["data"].Find(key.Text());
    if (item["templateAs"].OneOf({"Values", "KeysAndValues"}) != "Values") {
      item["templateAs"].Problem("a template gives the value of one key; write one for each");
    } else if (text == nullptr) {
      key.Problem("the ConfigMap has no such key");
    } else if (context.output.Reserve(document, text->text().size())) {
      SetTemplate(key, key.Text(), text->text(), templates);
    }
  }
}

bool IsPlainText(const Field& member) {
  if (member.Text().find("{{") == std::string::npos) return true;
  member.Problem("kvsync puts no value into a label or an annotation; write plain text");
  return false;
}

}  // namespace

bool ConvertTemplate(const Field& templated, Document& document, Context& context, Value& target) {
  templated["type"].CopyTo(target, "type");
  CopyMetadata(templated["metadata"], target, IsPlainText);
  for (const Field& finalizer : templated["metadata"]["finalizers"].Items())
    finalizer.Problem("kvsync sets no finalizers");
  const std::string_view mode = templated["mergePolicy"].OneOf({"Replace", "Merge"});
  const Field engine = templated["engineVersion"];
  const std::vector<Field> sources = templated["templateFrom"].Items();
  const std::vector<Field> data = templated["data"].Members();
  if (sources.empty() && data.empty()) return true;
  if (engine && engine.Text() != "v2") {
    engine.Problem("only v2 templates can be carried over, as v1 has other functions");
    templated.Skip();
    return false;
  }

  Templates templates;
  for (const Field& from : sources) InlineConfigMap(from, document, context, templates);
  for (const Field& text : data) SetTemplate(text, text.value().name(), text.Text(), templates);
  if (templates.empty()) return mode == "Merge";
  Value texts = Value::Object();
  for (const auto& [key, text] : templates) texts.Add(key, text);
  Value converted = Value::Object();
  if (mode == "Merge") converted.Add("mode", mode);
  target.Add("template", converted.Add("data", texts));
  return true;
}

}  // namespace kvsync::inputs::importer
