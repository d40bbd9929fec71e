#pragma once

#include <map>
#include <string>
#include <vector>

#include "api/variables.h"
#include "inputs/import/document.h"

namespace kvsync::inputs::importing {

// One of our resources, before its source is known to have no problem.
struct Draft {
  std::string kind;
  std::string name;
  Value spec = Value::Object();    // without `target`
  Value target = Value::Object();  // without `adopt`
  bool adopt = false;
  Value namespace_selector;  // makes `spec` the `secret` of a cluster resource
  // Whether it stands in for its source, and so keeps that one's labels and annotations.
  bool successor = true;
};

// Collects the drafts. It borrows their sources.
class Output {
 public:
  void Add(Document& source, Draft draft);
  // For a resource whose name is ours to choose: adds a number to a name that is taken, and shares a draft
  // that is there already. Returns the name.
  std::string AddUnderFreeName(Document& source, Draft draft);

  // Counts towards the output's limit, which bounds what one input can have copied many times. False, and a
  // problem of `source`, once that is passed.
  bool Reserve(Document& source, size_t bytes);

  // Those that pass our decoder, with their variables restored. The others become problems of their sources.
  std::vector<Imported::Resource> Finish(api::Variables& variables);

 private:
  struct Entry {
    Document* source;
    Draft draft;
  };

  std::vector<Entry> entries_;
  std::map<std::string, size_t> by_name_;
  std::map<std::string, std::map<std::string, std::string>> chosen_names_;  // by the wanted name and the spec
  size_t bytes_ = 0;
};

// Adds the labels and annotations of `metadata` to `object`, but for other tools' records of the old object.
void CopyMetadata(const Node& metadata, Value& object);

}  // namespace kvsync::inputs::importing
