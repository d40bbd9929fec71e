#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace kvsync {

using StringMap = std::map<std::string, std::string, std::less<>>;

// A JSON or YAML tree that keeps member order, source lines and the spelling of numbers. It is for passing
// through: long-lived state belongs in structs. Scalars are wiped on destruction, as they may be secret.
// Reading is total: a missing member is null, and null has no text and no children.
class Value {
 public:
  enum class Kind : uint8_t { kNull, kBool, kNumber, kString, kArray, kObject };

  // Where the parser found the value.
  struct Position {
    uint32_t line = 0;   // from 1
    uint32_t begin = 0;  // JSON arrays, objects and numbers only: the range of bytes in the parsed text
    uint32_t end = 0;
  };

  Value() = default;
  explicit Value(Kind kind, std::string text = {}) : kind_(kind), text_(std::move(text)) {}
  Value(std::string text) : Value(Kind::kString, std::move(text)) {}
  Value(std::string_view text) : Value(std::string(text)) {}
  Value(const char* text) : Value(std::string(text)) {}
  template <std::integral T>
  Value(T number) : Value(Kind::kNumber, std::to_string(number)) {}
  template <std::same_as<bool> T>
  requires std::integral<T> Value(T flag) : Value(Kind::kBool, flag ? "true" : "false") {}

  Value(const Value&);
  Value(Value&&) noexcept;
  Value& operator=(const Value&);
  Value& operator=(Value&&) noexcept;
  ~Value();

  static Value Object(std::initializer_list<std::pair<std::string_view, Value>> members = {});
  static Value Array(std::initializer_list<Value> items = {});
  static Value FromList(const std::vector<std::string>& texts);
  static Value FromMap(const StringMap& members);

  Kind kind() const { return kind_; }
  bool IsNull() const { return kind_ == Kind::kNull; }
  bool IsString() const { return kind_ == Kind::kString; }
  bool IsArray() const { return kind_ == Kind::kArray; }
  bool IsObject() const { return kind_ == Kind::kObject; }

  // A string's content, or a number or boolean as it was written.
  const std::string& text() const { return text_; }
  bool IsTrue() const;
  // A whole number, or a string that spells one.
  std::optional<int64_t> AsInt() const;
  // The text of each member, or of each item.
  StringMap AsMap() const;
  std::vector<std::string> AsList() const;

  // An array's items or an object's members, in order. Each member knows its name.
  const std::vector<Value>& children() const { return children_; }
  const std::string& name() const { return name_; }
  const Value* Find(std::string_view name) const;
  const Value& operator[](std::string_view name) const;

  // Adds a member that the object does not have yet.
  Value& Add(std::string_view name, Value value);
  Value& Push(Value item);

  // Roughly the bytes that the tree takes in memory.
  size_t MemorySize() const;

  const Position& position() const { return position_; }
  void set_position(Position position) { position_ = position; }

 private:
  Kind kind_ = Kind::kNull;
  Position position_;
  std::string name_;
  std::string text_;
  std::vector<Value> children_;
};

}  // namespace kvsync
