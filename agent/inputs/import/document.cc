#include "inputs/import/document.h"

#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "inputs/provider_class/ignored_fields.h"

namespace kvsync::inputs::importing {

uint32_t TakeLine(std::string_view& message) {
  constexpr std::string_view kStart = "line ";
  if (!message.starts_with(kStart)) return 0;
  uint32_t line = 0;
  const char* end = std::from_chars(message.begin() + kStart.size(), message.end(), line).ptr;
  message = Trim(message.substr(std::min<size_t>(end + 1 - message.begin(), message.size())));
  return line;
}

Node::Node(Document& document, const Value& value, std::string path, uint32_t line)
    : document_(&document), value_(&value), path_(std::move(path)), line_(line) {}

Node Node::Child(const Value& child, std::string_view name, size_t index) const {
  return {*document_, child,
          value_->IsArray() && name.empty()
              ? fmt::format("{}[{}]", path_, index)
              : fmt::format("{}{}{}", path_, path_.empty() ? "" : ".", Abbreviate(name, 100)),
          child.position().line == 0 ? line_ : child.position().line};
}

Node Node::operator[](std::string_view name) const {
  if (!value_->IsNull() && !value_->IsObject()) Problem("must be a mapping");
  const Value& child = (*value_)[name];
  document_->read_.insert(&child);
  if (child.IsNull() && value_->IsObject()) document_->missed_[value_].emplace_back(name);
  return Child(child, name, 0);
}

std::vector<Node> Node::Children(Value::Kind kind, const char* wanted) const {
  std::vector<Node> children;
  if (value_->kind() != kind) {
    if (!value_->IsNull()) Problem(wanted);
    return children;
  }
  for (const Value& child : value_->children()) {
    document_->read_.insert(&child);
    children.push_back(Child(child, value_->IsArray() ? "" : child.name(), children.size()));
  }
  return children;
}

std::vector<Node> Node::Items() const { return Children(Value::Kind::kArray, "must be a list"); }
std::vector<Node> Node::Members() const { return Children(Value::Kind::kObject, "must be a mapping"); }

const std::string& Node::Text() const {
  if (value_->IsArray() || value_->IsObject()) Problem("must be text");
  return value_->text();
}

bool Node::Flag() const {
  if (*this && value_->kind() != Value::Kind::kBool) Problem("must be true or false, with no quotes");
  return value_->IsTrue();
}

std::string_view Node::OneOf(std::initializer_list<std::string_view> choices) const {
  if (!*this) return *choices.begin();
  const auto* choice = std::find(choices.begin(), choices.end(), Text());
  if (choice != choices.end()) return *choice;
  Problem("must be one of " + Join(std::vector<std::string>(choices.begin(), choices.end()), ", "));
  return "";
}

Value Node::Traced(Value made) const {
  document_->origins_.push_back(*this);
  made.set_position({static_cast<uint32_t>(document_->origins_.size())});
  return made;
}

Value Node::CopyTree() const {
  if (!value_->IsArray() && !value_->IsObject()) return Copy();
  Value copy(value_->kind());
  for (const Node& child : Children(value_->kind(), "")) {
    if (!child.value().IsNull()) copy.Add(child.value().name(), child.CopyTree());
  }
  return Traced(std::move(copy));
}

void Node::CopyTo(Value& object, std::string_view name) const {
  if (*this) object.Add(name, Copy());
}

void Node::Skip() const { document_->skipped_.insert(value_); }

void Node::Report(bool problem, std::string message) const {
  // One note of a kind is enough for a resource.
  if (!document_->reported_.emplace(problem ? path_ : "", message).second) return;
  document_->faulty_ |= problem;
  document_->findings_.push_back(
      {problem, document_->file_, line_, document_->Title(), path_, std::move(message)});
}

void Node::Problem(std::string message) const {
  Skip();
  Report(true, std::move(message));
}

void Node::Problem(const Error& error) const {
  std::string_view message = error.message();
  const uint32_t line = TakeLine(message);
  const size_t colon = message.find(": ");
  if (colon == std::string_view::npos) return Problem(std::string(message));
  const std::string_view path = message.substr(0, colon);

  // The path may lead on into YAML inside a string, whose line then has to do.
  Node place = *this;
  for (const std::string_view step : Split(path, '.')) {
    const Value* child = place.value_->Find(step.substr(0, step.find('[')));
    if (child == nullptr) break;
    place = place.Child(*child, step, 0);
  }
  Node(*document_, *place.value_, fmt::format("{}{}{}", path_, path_.empty() ? "" : ".", path),
       line == 0 ? place.line_ : line)
      .Report(true, std::string(message.substr(colon + 2)));
}

void Node::Note(std::string message) const { Report(false, std::move(message)); }

void Node::Unused(std::string_view why) const {
  Skip();
  if (*this) Note(fmt::format("{} is left out: {}", value_->name(), why));
}

void Node::ReportUnread() const {
  if (document_->skipped_.contains(value_)) return;
  size_t index = 0;
  for (const Value& each : value_->children()) {
    const Node child = Child(each, value_->IsArray() ? "" : each.name(), index++);
    if (document_->read_.contains(&each)) {
      child.ReportUnread();
    } else if (!each.IsNull()) {
      const std::string nearest = NearestName(each.name(), document_->missed_[value_]);
      child.Problem(nearest.empty() ? "unknown field"
                                    : fmt::format("unknown field; did you mean {}?", nearest));
    }
  }
}

void Node::NoteUnread() const {
  if (!value_->IsObject()) return;
  for (const Value& each : value_->children()) {
    if (!document_->read_.insert(&each).second) continue;
    const Node child = Child(each, each.name(), 0);
    child.Skip();
    child.Note(fmt::format("{} is left out: {}", Abbreviate(each.name(), 100),
                           DescribeIgnored(NearestName(each.name(), document_->missed_[value_]))));
  }
}

std::string Document::Title() const {
  return fmt::format("{}/{}", Abbreviate(kind(), 100), Abbreviate(name(), 253));
}

void Document::Refused(std::string_view kind, const Error& error) {
  std::string_view message = error.message();
  const uint32_t origin = TakeLine(message);
  (origin == 0 || origin > origins_.size() ? root()["spec"] : origins_[origin - 1])
      .Report(true, fmt::format("no {} is printed, as it would be refused: {}", kind, message));
}

}  // namespace kvsync::inputs::importing
