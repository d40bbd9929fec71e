#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/value.h"

namespace kvsync::api {

// A place in a document, which can say where it is. It borrows the document.
class Field {
 public:
  // Lines mean nothing in a reply from the API server.
  enum class Lines : uint8_t { kShown, kHidden };

  explicit Field(const Value& root, Lines lines = Lines::kHidden)
      : value_(&root), line_(lines == Lines::kShown ? root.position().line : 0) {}

  // A member, which may be absent.
  Field operator[](std::string_view name) const;
  // Items or members.
  std::vector<Field> Children() const;

  // A null member counts as absent, as it does for the API server.
  explicit operator bool() const { return !value_->IsNull(); }
  const Value& value() const { return *value_; }
  const std::string& text() const { return value_->text(); }
  Place place() const { return {line_, path_}; }
  // The line of the deepest part that exists of a path from here, such as "data[0].key" or "data[tls.crt]".
  uint32_t LineOf(std::string_view path) const;

  // An InvalidSpec error at this place.
  Failure Invalid(std::string_view problem) const;
  // Puts the error of a check that knows nothing of the document, if there is one, at this place.
  template <typename T>
  Result<T> Blame(const Result<T>& checked) const {
    return checked.map_error([this](const Error& error) { return error.At(place()); });
  }

 private:
  Field(const Field& parent, const Value& value, std::string path);

  const Value* value_;
  uint32_t line_;
  std::string path_;
};

// Such as "spec.data", for messages.
std::string MemberPath(const std::string& parent, std::string_view name);

}  // namespace kvsync::api
