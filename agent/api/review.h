#pragma once

#include <set>
#include <string>
#include <vector>

#include "api/field.h"
#include "api/regex_limit.h"
#include "base/faults.h"

namespace kvsync::api {

// The faults of one document. The schema check marks the fields that it refuses, and the rules that run next
// say nothing of those, since they would only report the same slip in other words.
class Review {
 public:
  // Marks a field as refused, with all below it. The empty path stands for the whole document.
  void Refuse(std::string path) { refused_.insert(std::move(path)); }

  // Whether neither the field, nor anything above or below it, is refused.
  bool IsSound(const Field& field) const { return IsSound(field.place().field); }
  // The same, but it looks no deeper than the field's own members, one of which may be misspelt.
  bool HasSoundMembers(const Field& field) const;
  // The field's items or members; none if the field itself is refused.
  std::vector<Field> Children(const Field& field) const;

  // Adds those of a rule's faults that lie at sound fields. Returns whether the rule passed.
  template <typename T>
  bool Check(const Result<T>& result) {
    if (!result) Add(Failure(result.error()));
    return result.has_value();
  }
  void Add(const Failure& failure);

  Faults faults;
  RegexLimit regexes;

 private:
  bool IsSound(const std::string& path) const;
  bool IsRefused(std::string_view path) const;

  std::set<std::string, std::less<>> refused_;
};

}  // namespace kvsync::api
