#include "api/field.h"

#include "base/text.h"

namespace kvsync::api {

std::string MemberPath(const std::string& parent, std::string_view name) {
  return fmt::format("{}{}{}", parent, parent.empty() ? "" : ".", Abbreviate(name, 100));
}

Field::Field(const Field& parent, const Value& value, std::string path)
    : value_(&value),
      line_(parent.line_ == 0 || value.position().line == 0 ? parent.line_ : value.position().line),
      path_(std::move(path)) {}

Field Field::operator[](std::string_view name) const {
  return {*this, (*value_)[name], MemberPath(path_, name)};
}

std::vector<Field> Field::Children() const {
  std::vector<Field> children;
  for (const Value& child : value_->children()) {
    children.push_back(Field(
        *this, child,
        value_->IsArray() ? fmt::format("{}[{}]", path_, children.size()) : MemberPath(path_, child.name())));
  }
  return children;
}

uint32_t Field::LineOf(std::string_view path) const {
  const Value* at = value_;
  while (!path.empty()) {
    const bool bracket = path[0] == '[';
    if (bracket || path[0] == '.') path.remove_prefix(1);
    const std::string_view step = path.substr(0, path.find_first_of(bracket ? "]" : ".["));
    path.remove_prefix(std::min(path.size(), step.size() + (bracket ? 1 : 0)));
    const int64_t index = at->IsArray() ? Value(step).AsInt().value_or(-1) : -1;
    const Value* next =
        index >= 0 && index < std::ssize(at->children()) ? &at->children()[index] : at->Find(step);
    if (step.empty() || next == nullptr) break;
    at = next;
  }
  return at->position().line;
}

Failure Field::Invalid(std::string_view problem) const {
  return Failure(InvalidSpec("{}", problem).value().At(place()));
}

}  // namespace kvsync::api
