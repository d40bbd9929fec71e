#include "api/field.h"

#include "base/text.h"

namespace kvsync::api {
namespace {

std::string MemberPath(const std::string& parent, std::string_view name) {
  return fmt::format("{}{}{}", parent, parent.empty() ? "" : ".", Abbreviate(name, 100));
}

}  // namespace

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

Failure Field::Invalid(std::string_view problem) const {
  return Failure(InvalidSpec("{}", problem).value().At({line_, path_}));
}

}  // namespace kvsync::api
