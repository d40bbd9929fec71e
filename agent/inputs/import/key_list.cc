#include "inputs/import/key_list.h"

namespace kvsync::inputs::importing {

void KeyList::Add(const Node& origin, const std::string& key, const Value& object, std::string_view text) {
  Value entry = Value::Object({{"key", origin.Traced(key)}});
  for (const Value& field : object.children()) entry.Add(field.name(), field);
  entries_[key] = origin.Traced(std::move(entry));
  templates_.erase(key);
  if (!text.empty()) Derive(key, key, text);
}

void KeyList::Derive(const std::string& key, const std::string& fetched, std::string_view text) {
  // A key that would need escaping here is refused as the entry's.
  templates_[key] = fmt::format(R"({{{{ $value := index . "{}" }}}}{})", fetched, text);
}

void KeyList::AddTls(const Node& origin, const Value& object) {
  Add(origin, "tls.crt", Value(object).Add("part", "chain").Add("format", "compatible"));
  Add(origin, "tls.key", Value(object).Add("part", "privateKey").Add("format", "compatible"));
}

void KeyList::WriteTo(Draft& draft) const {
  Value data = Value::Array();
  for (const auto& [key, entry] : entries_) data.Push(entry);
  draft.spec.Add("data", std::move(data));
  if (!templates_.empty()) {
    draft.target.Add("template", Value::Object({{"mode", "Merge"}, {"data", Value::FromMap(templates_)}}));
  }
}

}  // namespace kvsync::inputs::importing
