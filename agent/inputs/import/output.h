#pragma once

#include <map>
#include <string>
#include <vector>

#include "inputs/import/document.h"

namespace kvsync::inputs::importer {

// One of our resources, before its source is known to have no problem.
struct ResourceDraft {
  // Adds an entry to `data`, or replaces it. `fields` are those other than its key. `text`, if any, is a
  // template that makes the key from the fetched value, which it calls $value.
  void AddKey(const Field& origin, const std::string& key, const Value& fields, std::string_view text = "");
  // Adds a template for a further key, from the value that was added as `fetched`.
  void DeriveKey(const std::string& key, const std::string& fetched, std::string_view text);

  std::string kind;
  std::string name;
  Value spec = Value::Object();    // without `target`
  Value target = Value::Object();  // without `adopt`
  bool adopt = false;
  Value namespace_selector;  // makes `spec` the `secret` of a cluster resource
  // Whether it stands in for its source, and so keeps that one's labels and annotations.
  bool successor = true;
  std::map<std::string, Value> data;
  StringMap templates;
};

// Collects the drafts. It borrows their sources.
class Output {
 public:
  void Add(Document& source, ResourceDraft draft);
  // For a resource whose name is ours to choose: adds a number to a name that is taken, and shares a draft
  // that is there already. Returns the name.
  std::string AddUnderFreeName(Document& source, ResourceDraft draft);

  // Counts towards the output's limit, which bounds what one input can have copied many times. False, and a
  // problem of `source`, once that is passed.
  bool Reserve(Document& source, size_t bytes);

  // The manifest of the first draft, unchecked; null if there is none.
  Value FirstManifest() const;

  // Those that pass our decoder, with their variables restored. The others become problems of their sources.
  std::vector<Imported::Resource> Finish(api::Variables& variables);

 private:
  struct Entry {
    Document* source;
    ResourceDraft draft;
  };

  std::vector<Entry> entries_;
  std::map<std::string, size_t> by_name_;
  std::map<std::string, std::map<std::string, std::string>> chosen_names_;  // by the wanted name and the spec
  size_t bytes_ = 0;
};

// False for what other tools have recorded on the old object.
bool OutlivesObject(const Field& member);
// Adds to `object` those labels and annotations of `metadata` that are to be kept.
void CopyMetadata(const Field& metadata, Value& object, bool (*keep)(const Field&) = OutlivesObject);

}  // namespace kvsync::inputs::importer
