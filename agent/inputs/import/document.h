#pragma once

#include <initializer_list>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "api/field.h"
#include "api/variables.h"
#include "inputs/import/import.h"

namespace kvsync::inputs::importer {

class Document;

// A place in another tool's manifest, which may be absent. Reaching it records that it was read, and reading
// it as the wrong type is a problem.
class Field {
 public:
  Field(Document& document, api::Field field) : document_(&document), field_(std::move(field)) {}

  Field operator[](std::string_view name) const;
  std::vector<Field> Items() const;
  std::vector<Field> Members() const;

  // Null and empty text count as absent.
  explicit operator bool() const { return field_ && !(value().IsString() && Text().empty()); }
  const Value& value() const { return field_.value(); }

  const std::string& Text() const;
  bool Flag() const;
  // The first choice is the default. Anything else is a problem, and gives empty text.
  std::string_view OneOf(std::initializer_list<std::string_view> choices) const;
  // Whether the field is there; if it is not, that is a problem.
  bool Require() const;

  // Marks a part of the output as made from this place, so that our decoder's complaints lead back here.
  Value Traced(Value made) const;
  // The text, or all that lies below with its scalars as text, traced.
  Value Copy() const { return Traced(Text()); }
  Value CopyTree() const;
  // Adds the text to `object`, unless it is absent.
  void CopyTo(Value& object, std::string_view name) const;

  // Counts all that lies below as read.
  void Skip() const;
  // Reports that this field is not carried over, nor is anything below it.
  void Problem(const std::string& message) const;
  // For an error of our own readers, whose field is a path from here.
  void Problem(const Error& error) const;
  void Note(const std::string& message) const;
  // If the field is there, notes why nothing is lost without it.
  void Unused(std::string_view why) const;
  // Makes a problem of each field below that nothing has read.
  void ReportUnread() const;
  // Makes a note of each member that nothing has read, in a mapping where the other tool ignores those.
  void NoteUnread() const;

 private:
  std::vector<Field> Children(Value::Kind kind, const char* wanted) const;

  Document* document_;
  api::Field field_;
};

// One object of the input, with stand-ins for its variables, and what was found in it. It borrows the file.
class Document {
 public:
  Document(const std::string& file, const Value& manifest, api::Variables& variables);
  // For an object that is served, in which nothing is a variable.
  explicit Document(const Value& manifest);
  Document(const Document&) = delete;
  Document& operator=(const Document&) = delete;

  Field root() { return {*this, api::Field(manifest_, api::Field::Lines::kShown)}; }
  const Value& manifest() const { return manifest_; }
  const std::string& kind() const { return manifest_["kind"].text(); }
  const std::string& name() const { return manifest_["metadata"]["name"].text(); }
  // Empty for a cluster kind, whatever its manifest says.
  std::string ns() const {
    return kind().starts_with("Cluster") ? "" : manifest_["metadata"]["namespace"].text();
  }
  std::string Title() const;

  // Where in this object the fault lies that our decoder has found in a manifest of traced values.
  Place OriginOf(const Error& error) const;
  // Reports our decoder's verdict on a manifest of traced values.
  void Refused(std::string_view kind, const Error& error);
  // For a format whose bytes depend on the Secret's type: a stand-in would pass for none of the special
  // types.
  void RefuseVariableType(const Field& type) const;

  bool faulty() const { return faulty_; }
  bool has_variables() const { return !filled_.uses.empty(); }
  const std::multimap<uint32_t, Finding>& findings_by_line() const { return findings_; }

 private:
  friend class Field;

  void Report(bool problem, const Place& place, const std::string& message);

  std::string_view file_;
  const api::Variables* variables_ = nullptr;
  api::Variables::Filled filled_;  // empty if the manifest has no variables
  const Value& manifest_;
  std::set<const Value*> read_;
  std::set<const Value*> skipped_;
  std::map<const Value*, std::vector<std::string>> missed_;  // the names that a mapping was asked for in vain
  std::vector<Place> origins_;  // a traced value's "line" counts in these, from 1
  std::set<std::pair<std::string, std::string>> reported_;
  std::multimap<uint32_t, Finding> findings_;
  bool faulty_ = false;
};

}  // namespace kvsync::inputs::importer
