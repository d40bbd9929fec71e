#pragma once

#include <initializer_list>
#include <string_view>
#include <utility>

#include "base/value.h"

namespace kvsync {

enum class LogLevel : uint8_t { kDebug, kInfo, kWarning, kError };

void SetLogLevel(LogLevel level);

// Writes one JSON object to standard error: time, level, msg and the fields. Callable from any thread.
// `message` is a fixed phrase; what varies goes in the fields. `about` is more of them.
void Log(LogLevel level, std::string_view message,
         std::initializer_list<std::pair<std::string_view, Value>> fields = {}, const StringMap& about = {});

}  // namespace kvsync
