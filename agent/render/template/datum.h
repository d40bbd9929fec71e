#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/secret_bytes.h"
#include "base/value.h"

namespace kvsync::render::tmpl {

struct Command;

// A value in a running template. It is immutable, and cheap to copy.
class Datum {
 public:
  using Kind = Value::Kind;
  using List = std::vector<Datum>;
  using Map = std::map<std::string, Datum, std::less<>>;

  // What each value adds to a weight, beyond its text.
  static constexpr size_t kOverhead = 64;

  Datum() = default;
  static Datum Text(SecretBytes text) { return {Kind::kString, std::move(text)}; }
  static Datum Text(std::string text) { return Text(SecretBytes(std::move(text))); }
  static Datum Text(std::string_view text) { return Text(std::string(text)); }
  static Datum Bool(bool flag) { return {Kind::kBool, SecretBytes(flag ? "true" : "false")}; }
  // Numbers keep their spelling, which must be JSON's.
  static Datum Number(std::string digits) { return {Kind::kNumber, SecretBytes(std::move(digits))}; }
  static Datum Int(int64_t number) { return Number(std::to_string(number)); }
  static Datum FromList(List items);
  // In a map of `text_only`, as in Go's map[string]string, `index` finds "" for a missing key.
  static Datum FromMap(Map members, bool text_only = false);
  // With `floats`, each number is rounded to a float64 and prints as one, as in Go.
  static Datum FromValue(const Value& value, bool floats);

  // Gives a copy that is marked as a stand-in for what `lookup` did not find. Null changes nothing.
  Datum MissedBy(const Command* lookup) const;
  // The failed lookup that this value stands in for, or is made from; null if there is none.
  const Command* missed_by() const { return missed_by_; }
  // Like missed_by, but the values within a list or a map count too.
  const Command* any_missed_by() const { return missed_by_ != nullptr ? missed_by_ : part_missed_by_; }

  Kind kind() const { return kind_; }
  bool IsNil() const { return kind_ == Kind::kNull; }
  // "text", "a number" and so on, for messages.
  std::string_view KindName() const;
  // Go's truth: all but false, zero, nil and what has no length.
  bool IsTrue() const;

  // A scalar as JSON spells it, or the content of a text.
  std::string_view text() const { return text_.Reveal(); }
  const SecretBytes& bytes() const { return text_; }
  std::optional<int64_t> AsInt() const;
  double AsDouble() const;

  // A value of any other kind has no items and no members.
  const List& items() const;
  const Map& members() const;
  const Datum* Find(std::string_view name) const;
  bool text_only() const { return text_only_; }

  // Size and depth as if nothing were shared, which bound the cost of any walk over it.
  size_t weight() const { return weight_; }
  int depth() const { return depth_; }

  // Both give what Go's %v does. Print appends it.
  void Print(std::string& out) const;
  SecretBytes Printed() const;

 private:
  Datum(Kind kind, SecretBytes text)
      : kind_(kind), weight_(kOverhead + text.size()), text_(std::move(text)) {}
  void Count(const Datum& child);

  Kind kind_ = Kind::kNull;
  bool text_only_ = false;
  bool is_float_ = false;
  int depth_ = 0;
  size_t weight_ = kOverhead;
  const Command* missed_by_ = nullptr;
  const Command* part_missed_by_ = nullptr;
  SecretBytes text_;
  std::shared_ptr<const List> items_;
  std::shared_ptr<const Map> members_;
};

}  // namespace kvsync::render::tmpl
