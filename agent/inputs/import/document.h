#pragma once

#include <initializer_list>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "inputs/import/import.h"

namespace kvsync::inputs::importing {

class Document;

// A place in another tool's manifest, which may be absent. Reaching it records that it was read, and reading
// it as the wrong type is a problem.
class Node {
 public:
  Node(Document& document, const Value& value, std::string path, uint32_t line);

  Node operator[](std::string_view name) const;
  std::vector<Node> Items() const;
  std::vector<Node> Members() const;

  // Null and empty text count as absent.
  explicit operator bool() const { return !value_->IsNull() && !(value_->IsString() && Text().empty()); }
  const Value& value() const { return *value_; }

  const std::string& Text() const;
  bool Flag() const;
  // The first choice is the default. Anything else is a problem, and gives empty text.
  std::string_view OneOf(std::initializer_list<std::string_view> choices) const;

  // Marks a part of the output as made from this place, so that our decoder's complaints lead back here.
  Value Traced(Value made) const;
  // The text, or all that lies below with its scalars as text, traced.
  Value Copy() const { return Traced(Text()); }
  Value CopyTree() const;
  // Adds the text to `object`, unless it is absent.
  void CopyTo(Value& object, std::string_view name) const;

  // Counts all that lies below as read.
  void Skip() const;
  // It is not carried over, nor is anything below it.
  void Problem(std::string message) const;
  // For an error of our own readers, which starts with a path from here.
  void Problem(const Error& error) const;
  void Note(std::string message) const;
  // If it is there: notes why nothing is lost without it.
  void Unused(std::string_view why) const;
  // Makes a problem of each field below that nothing has read.
  void ReportUnread() const;
  // Makes a note of each member that nothing has read, in a mapping where the other tool ignores those.
  void NoteUnread() const;

 private:
  friend class Document;

  Node Child(const Value& child, std::string_view name, size_t index) const;
  std::vector<Node> Children(Value::Kind kind, const char* wanted) const;
  void Report(bool problem, std::string message) const;

  Document* document_;
  const Value* value_;
  std::string path_;
  uint32_t line_;
};

// One object of the input, and what was found in it. It borrows the file.
class Document {
 public:
  Document(const std::string& file, const Value& manifest) : file_(file), manifest_(manifest) {}
  Document(const Document&) = delete;
  Document& operator=(const Document&) = delete;

  Node root() { return {*this, manifest_, "", manifest_.position().line}; }
  const Value& manifest() const { return manifest_; }
  const std::string& kind() const { return manifest_["kind"].text(); }
  const std::string& name() const { return manifest_["metadata"]["name"].text(); }
  // Empty for a cluster kind, whatever its manifest says.
  std::string ns() const {
    return kind().starts_with("Cluster") ? "" : manifest_["metadata"]["namespace"].text();
  }
  std::string Title() const;

  // Reports our decoder's verdict on a manifest of traced values.
  void Refused(std::string_view kind, const Error& error);

  bool faulty() const { return faulty_; }
  const std::vector<Finding>& findings() const { return findings_; }

 private:
  friend class Node;

  const std::string& file_;
  const Value& manifest_;
  std::set<const Value*> read_;
  std::set<const Value*> skipped_;
  std::map<const Value*, std::vector<std::string>> missed_;  // the names that a mapping was asked for in vain
  std::vector<Node> origins_;  // a traced value's "line" counts in these, from 1
  std::set<std::pair<std::string, std::string>> reported_;
  std::vector<Finding> findings_;
  bool faulty_ = false;
};

// Takes "line N: " off the front of one of our messages. Gives 0 if it has none.
uint32_t TakeLine(std::string_view& message);

}  // namespace kvsync::inputs::importing
