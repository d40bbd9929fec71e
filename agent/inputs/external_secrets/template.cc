#include "render/template/template.h"
#include "inputs/external_secrets/external.h"

namespace kvsync::inputs::importing {
namespace {

// The templates by key. A later one replaces an earlier one, even if it cannot be carried over.
class Templates {
 public:
  void Set(const Node& origin, const std::string& key, const std::string& text) {
    texts_.erase(key);
    if (const Result<> valid = render::tmpl::Validate({.data = {{key, text}}}); !valid) {
      return origin.Problem("kvsync cannot run this template: " + valid.error().message());
    }
    texts_.emplace(key, origin.Traced(text));
  }

  Value ToValue() const {
    Value data = Value::Object();
    for (const auto& [key, text] : texts_) data.Add(key, text);
    return data;
  }

 private:
  std::map<std::string, Value> texts_;
};

void InlineConfigMap(const Node& from, Document& document, Context& context, Templates& templates) {
  const Node reference = from["configMap"];
  const Node decoding = from["valuesDecodingStrategy"];
  if (!reference || from["secret"] || from["literal"] || (decoding && decoding.Text() != "None") ||
      (from["target"] && from["target"].Text() != "Data")) {
    return from.Problem("only a ConfigMap's templates for data can be carried over; write this under data");
  }
  const Document* map = context.Find("ConfigMap", document.ns(), reference["name"].Text());
  if (map == nullptr)
    return reference.Problem("add this ConfigMap to the input, to have its templates copied");
  reference.Note(
      "its templates are copied into the resource, so later edits to the ConfigMap have no effect");
  for (const Node& item : reference["items"].Items()) {
    const Node key = item["key"];
    const Value* text = map->manifest()["data"].Find(key.Text());
    if (item["templateAs"].OneOf({"Values", "KeysAndValues"}) != "Values") {
      item["templateAs"].Problem("a template gives the value of one key; write one for each");
    } else if (text == nullptr) {
      key.Problem("the ConfigMap has no such key");
    } else if (context.output.Reserve(document, text->text().size())) {
      templates.Set(key, key.Text(), text->text());
    }
  }
}

void ConvertMetadata(const Node& metadata, Value& target) {
  for (const char* section : {"labels", "annotations"}) {
    Value kept = Value::Object();
    for (const Node& member : metadata[section].Members()) {
      if (member.Text().find("{{") == std::string::npos) {
        kept.Add(member.value().name(), member.Copy());
      } else {
        member.Problem("kvsync puts no value into a label or an annotation; write plain text");
      }
    }
    if (!kept.children().empty()) target.Add(section, std::move(kept));
  }
  for (const Node& finalizer : metadata["finalizers"].Items()) finalizer.Problem("kvsync sets no finalizers");
}

}  // namespace

bool ConvertTemplate(const Node& templated, Document& document, Context& context, Value& target) {
  templated["type"].CopyTo(target, "type");
  ConvertMetadata(templated["metadata"], target);
  const std::string_view mode = templated["mergePolicy"].OneOf({"Replace", "Merge"});
  const Node engine = templated["engineVersion"];
  const std::vector<Node> sources = templated["templateFrom"].Items();
  const std::vector<Node> data = templated["data"].Members();
  if (sources.empty() && data.empty()) return true;
  if (engine && engine.Text() != "v2") {
    engine.Problem("only v2 templates can be carried over, as v1 has other functions");
    templated.Skip();
    return false;
  }

  Templates templates;
  for (const Node& from : sources) InlineConfigMap(from, document, context, templates);
  for (const Node& text : data) templates.Set(text, text.value().name(), text.Text());
  const Value texts = templates.ToValue();
  if (texts.children().empty()) return mode == "Merge";
  Value converted = Value::Object();
  if (mode == "Merge") converted.Add("mode", mode);
  target.Add("template", converted.Add("data", texts));
  return true;
}

}  // namespace kvsync::inputs::importing
