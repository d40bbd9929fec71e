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

// A value in a running template. It is cheap to copy. As in Go, the copies of a map share its members.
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
  // It prints as a float64 does in Go.
  static Datum Float(double number);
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
  const Command* any_missed_by() const { return Measure().missed_by; }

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
  bool is_float() const { return is_float_; }
  // Only for a map. The caller sees to it that none comes to hold itself.
  Map& MutableMembers() const { return *members_; }
  Datum DeepCopy() const;
  bool operator==(const Datum& other) const;

  // Size and depth as if nothing were shared, which bound the cost of any walk over it. Measuring is such a
  // walk, and stops
  // just past the limits of caps.h.
  struct Extent {
    size_t weight = 0;
    int depth = 0;
    const Command* missed_by = nullptr;
  };
  Extent Measure() const;
  size_t weight() const { return Measure().weight; }

  // Both give what Go's %v does. Print appends it.
  void Print(std::string& out) const;
  SecretBytes Printed() const;

 private:
  Datum(Kind kind, SecretBytes text) : kind_(kind), text_(std::move(text)) {}
  void AddTo(Extent& extent, int level) const;

  Kind kind_ = Kind::kNull;
  bool text_only_ = false;
  bool is_float_ = false;

  const Command* missed_by_ = nullptr;

  SecretBytes text_;
  std::shared_ptr<const List> items_;
  std::shared_ptr<Map> members_;
};

}  // namespace kvsync::render::tmpl
