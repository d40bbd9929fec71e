#include "render/template/datum.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "render/go_float.h"
#include "render/template/caps.h"

namespace kvsync::render::tmpl {

Datum Datum::Float(double number) {
  Datum made = Number(GoJson(number));
  made.is_float_ = true;
  return made;
}

Datum Datum::FromList(List items) {
  Datum list(Kind::kArray, {});

  list.items_ = std::make_shared<const List>(std::move(items));
  return list;
}

Datum Datum::FromMap(Map members, bool text_only) {
  Datum map(Kind::kObject, {});
  map.members_ = std::make_shared<Map>(std::move(members));
  map.text_only_ = text_only;
  return map;
}

Datum Datum::FromValue(const Value& value, bool floats) {
  if (value.IsArray()) {
    List items;
    for (const Value& item : value.children()) items.push_back(FromValue(item, floats));
    return FromList(std::move(items));
  }
  if (floats && value.kind() == Kind::kNumber) return Float(Number(value.text()).AsDouble());
  if (!value.IsObject()) return {value.kind(), SecretBytes(value.text())};
  Map members;
  for (const Value& member : value.children()) members.emplace(member.name(), FromValue(member, floats));
  return FromMap(std::move(members));
}

Datum Datum::MissedBy(const Command* lookup) const {
  Datum copy = *this;
  if (missed_by_ == nullptr) copy.missed_by_ = lookup;
  return copy;
}

Datum::Extent Datum::Measure() const {
  Extent extent;
  AddTo(extent, 0);
  return extent;
}

void Datum::AddTo(Extent& extent, int level) const {
  if (extent.missed_by == nullptr) extent.missed_by = missed_by_;
  extent.weight += kOverhead + text_.size();
  extent.depth = std::max(extent.depth, level);
  const auto is_over = [&extent] { return extent.weight > kMaxWeight || extent.depth > kMaxDataDepth; };
  for (const Datum& item : items()) {
    if (is_over()) return;
    item.AddTo(extent, level + 1);
  }
  for (const auto& [name, member] : members()) {
    if (is_over()) return;
    extent.weight += name.size();
    member.AddTo(extent, level + 1);
  }
}

Datum Datum::DeepCopy() const {
  Datum copy = *this;
  copy.text_only_ = false;
  if (members_) {
    copy.members_ = std::make_shared<Map>(*members_);
    for (auto& [name, member] : *copy.members_) member = member.DeepCopy();
  } else if (items_) {
    List items = *items_;
    for (Datum& item : items) item = item.DeepCopy();
    copy.items_ = std::make_shared<const List>(std::move(items));
  }
  return copy;
}

bool Datum::operator==(const Datum& other) const {
  return kind_ == other.kind_ && is_float_ == other.is_float_ && text() == other.text() &&
         items() == other.items() && members() == other.members();
}

std::string_view Datum::KindName() const {
  constexpr std::array<std::string_view, 6> kNames{"nil", "a boolean", "a number", "text", "a list", "a map"};
  return kNames[static_cast<size_t>(kind_)];
}

bool Datum::IsTrue() const {
  if (kind_ == Kind::kBool) return text() == "true";
  if (kind_ == Kind::kNumber) return AsDouble() != 0;
  return !text_.empty() || !items().empty() || !members().empty();
}

std::optional<int64_t> Datum::AsInt() const {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text().begin(), text().end(), number);
  return error == std::errc() && end == text().end() ? std::optional(number) : std::nullopt;
}

double Datum::AsDouble() const {
  double number = 0;
  std::from_chars(text().begin(), text().end(), number);
  return number;
}

const Datum::List& Datum::items() const {
  static const List kNone;
  return items_ ? *items_ : kNone;
}

const Datum::Map& Datum::members() const {
  static const Map kNone;
  return members_ ? *members_ : kNone;
}

const Datum* Datum::Find(std::string_view name) const {
  const auto found = members().find(name);
  return found == members().end() ? nullptr : &found->second;
}

SecretBytes Datum::Printed() const {
  std::string text;
  Print(text);
  return SecretBytes(std::move(text));
}

void Datum::Print(std::string& out) const {
  if (is_float_) {
    out += GoPrinted(AsDouble());
    return;
  }
  if (!items_ && !members_) {
    out += IsNil() ? "<nil>" : text();
    return;
  }
  out += members_ ? "map[" : "[";
  std::string_view separator;
  for (const Datum& item : items()) {
    out += std::exchange(separator, " ");
    item.Print(out);
  }
  for (const auto& [name, member] : members()) {
    out.append(std::exchange(separator, " ")).append(name).append(":");
    member.Print(out);
  }
  out += ']';
}

}  // namespace kvsync::render::tmpl
