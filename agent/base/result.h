#pragma once

#include <fmt/core.h>

#include <functional>
#include <optional>
#include <string_view>
#include <tl/expected.hpp>
#include <utility>

#include "base/error.h"

namespace kvsync {

template <typename T = void>
using Result = tl::expected<T, Error>;
using Failure = tl::unexpected<Error>;

template <typename T = void>
using Callback = std::function<void(Result<T>)>;

// A result, or nothing while the work is under way.
template <typename T>
using Awaited = std::optional<Result<T>>;
using Outcome = Awaited<void>;

inline bool Succeeded(const Outcome& outcome) { return outcome && *outcome; }

inline bool EndedAlike(const Outcome& a, const Outcome& b) {
  if (!a || !b || a->has_value() != b->has_value()) return false;
  return a->has_value() || a->error() == b->error();
}

template <typename... Args>
Failure Fail(Reason reason, Next next, fmt::format_string<Args...> format, Args&&... args) {
  return Failure(Error{reason, next, fmt::format(format, std::forward<Args>(args)...)});
}

// A manifest, setting or flag is wrong.
template <typename... Args>
Failure InvalidSpec(fmt::format_string<Args...> format, Args&&... args) {
  return Fail(Reason::kInvalidSpec, Next::kStop, format, std::forward<Args>(args)...);
}

// Data is not what it should be; a new version of it may be.
template <typename... Args>
Failure InvalidValue(fmt::format_string<Args...> format, Args&&... args) {
  return Fail(Reason::kInvalidValue, Next::kWait, format, std::forward<Args>(args)...);
}

// Applies Error::Within to the error, if there is one.
template <typename T>
Result<T> Within(std::string_view context, Result<T> result) {
  return result ? std::move(result) : Failure(result.error().Within(context));
}

}  // namespace kvsync

// Returns the error of a failed Result from the enclosing function.
#define KVSYNC_TRY(result)                                                             \
  do {                                                                                 \
    if (const auto& tried = (result); !tried) return ::kvsync::Failure(tried.error()); \
  } while (false)

// As KVSYNC_TRY, and otherwise gives the Result's value. It is a statement expression, as GCC and Clang have.
#define KVSYNC_UNWRAP(...)                                       \
  ({                                                             \
    auto unwrapped = (__VA_ARGS__);                              \
    if (!unwrapped) return ::kvsync::Failure(unwrapped.error()); \
    std::move(*unwrapped);                                       \
  })
