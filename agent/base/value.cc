#include "base/value.h"

#include <cctype>
#include <cerrno>
#include <cstdlib>

#include "base/secret_bytes.h"
#include "base/text.h"

namespace kvsync {

Value::Value(const Value&) = default;
Value::Value(Value&&) noexcept = default;
Value& Value::operator=(const Value&) = default;
Value& Value::operator=(Value&&) noexcept = default;

Value::~Value() {
  if (!text_.empty()) Wipe(text_);
}

Value Value::Object(std::initializer_list<std::pair<std::string_view, Value>> members) {
  Value object(Kind::kObject);
  for (const auto& [name, value] : members) object.Add(name, value);
  return object;
}

Value Value::Array(std::initializer_list<Value> items) {
  Value array(Kind::kArray);
  array.children_ = items;
  return array;
}

Value Value::FromList(const std::vector<std::string>& texts) {
  Value list = Array();
  for (const std::string& text : texts) list.Push(text);
  return list;
}

Value Value::FromMap(const StringMap& members) {
  Value object(Kind::kObject);
  for (const auto& [name, text] : members) object.Add(name, text);
  return object;
}

bool Value::IsTrue() const {
  if (kind_ != Kind::kBool) return false;
  const std::string word = Lower(text_);
  return word == "true" || word == "yes" || word == "y" || word == "on";
}

std::optional<int64_t> Value::AsInt() const {
  if (text_.empty() || std::isspace(static_cast<unsigned char>(text_[0])) != 0) return std::nullopt;
  char* end = nullptr;
  errno = 0;
  // Only YAML can spell a number 0644 or 0x1F, and means octal and hexadecimal by them.
  const int64_t number = std::strtoll(text_.c_str(), &end, kind_ == Kind::kNumber ? 0 : 10);
  if (errno != 0 || end != text_.data() + text_.size()) return std::nullopt;
  return number;
}

StringMap Value::AsMap() const {
  StringMap members;
  for (const Value& member : children_) members.emplace(member.name_, member.text_);
  return members;
}

std::vector<std::string> Value::AsList() const {
  std::vector<std::string> items;
  items.reserve(children_.size());
  for (const Value& item : children_) items.push_back(item.text_);
  return items;
}

const Value* Value::Find(std::string_view name) const {
  if (kind_ != Kind::kObject) return nullptr;
  for (const Value& member : children_) {
    if (member.name_ == name) return &member;
  }
  return nullptr;
}

const Value& Value::operator[](std::string_view name) const {
  static const Value kNull;
  const Value* member = Find(name);
  return member == nullptr ? kNull : *member;
}

Value& Value::Add(std::string_view name, Value value) {
  value.name_ = name;
  return Push(std::move(value));
}

Value& Value::Push(Value item) {
  children_.push_back(std::move(item));
  return *this;
}

size_t Value::MemorySize() const {
  size_t bytes = sizeof(Value) + name_.size() + text_.size();
  for (const Value& child : children_) bytes += child.MemorySize();
  return bytes;
}

}  // namespace kvsync
