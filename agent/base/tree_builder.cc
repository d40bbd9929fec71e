#include "base/tree_builder.h"

#include <algorithm>

namespace kvsync {

Failure InvalidAt(size_t line, std::string_view problem, size_t column) {
  const Place place{.line = static_cast<uint32_t>(line), .column = static_cast<uint32_t>(column)};
  return Failure(InvalidValue("{}", problem).value().At(place));
}

Result<> TreeBuilder::Open(Value container) {
  if (open_.size() >= kMaxDepth)
    return InvalidAt(container.position().line, fmt::format("nested more than {} levels deep", kMaxDepth));
  open_.push_back({std::move(container)});
  return {};
}

Result<Value> TreeBuilder::Close() {
  Value container = std::move(open_.back().container);
  open_.pop_back();
  if (!container.IsObject() || container.children().size() < 2) return container;

  std::vector<const Value*> members;
  members.reserve(container.children().size());
  for (const Value& member : container.children()) members.push_back(&member);
  std::ranges::sort(members, [](const Value* a, const Value* b) {
    const int order = a->name().compare(b->name());
    return order != 0 ? order < 0 : a < b;
  });
  const auto twin = std::adjacent_find(members.begin(), members.end(),
                                       [](const Value* a, const Value* b) { return a->name() == b->name(); });
  if (twin == members.end()) return container;
  return InvalidAt(twin[1]->position().line,
                   fmt::format("duplicate key, first given on line {}", twin[0]->position().line));
}

bool TreeBuilder::ExpectsName() const {
  return !open_.empty() && open_.back().container.IsObject() && open_.back().name_line == 0;
}

void TreeBuilder::Name(std::string name, uint32_t line) {
  open_.back().name = std::move(name);
  open_.back().name_line = line;
}

void TreeBuilder::Place(Value value) {
  if (open_.empty()) {
    root_ = std::move(value);
    return;
  }
  Frame& frame = open_.back();
  if (frame.container.IsObject()) {
    // People look for a member on the line of its name.
    value.set_position({std::exchange(frame.name_line, 0), value.position().begin, value.position().end});
  }
  frame.container.Add(frame.name, std::move(value));
}

}  // namespace kvsync
