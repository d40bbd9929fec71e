#pragma once

#include "base/value.h"

namespace kvsync::inputs {

// Roughly the bytes that a tree takes in memory.
inline size_t SizeOf(const Value& value) {
  size_t bytes = sizeof(Value) + value.name().size() + value.text().size();
  for (const Value& child : value.children()) bytes += SizeOf(child);
  return bytes;
}

}  // namespace kvsync::inputs
