#pragma once

#include <cstddef>

namespace kvsync::render::tmpl {

// For each template.
inline constexpr size_t kMaxSourceBytes = size_t{256} << 10;
inline constexpr int kMaxNesting = 32;
// Blocks and calls of `template` that are under way at once.
inline constexpr int kMaxRunningDepth = 200;

// For each output and each text on the way to it.
inline constexpr size_t kMaxTextBytes = size_t{1} << 20;
// For each list or map that a function makes, and for the arguments of one call together.
inline constexpr size_t kMaxWeight = size_t{4} << 20;
inline constexpr int kMaxDataDepth = 64;
inline constexpr size_t kMaxJsonBytes = size_t{128} << 10;

// For all of a resource's templates together.
// The depths of the values that `set` and `merge` put into maps, summed. It bounds how deep a map can become.
inline constexpr int kMaxInsertedDepth = 4000;
inline constexpr size_t kMaxSteps = 200'000;
inline constexpr size_t kMaxWorkBytes = size_t{16} << 20;

}  // namespace kvsync::render::tmpl
