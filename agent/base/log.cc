#include "base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>

#include "base/json.h"

namespace kvsync {
namespace {

spdlog::logger& Logger() {
  static spdlog::logger logger = [] {
    spdlog::logger created("kvsync", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    created.set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v)", spdlog::pattern_time_type::utc);
    return created;
  }();
  return logger;
}

spdlog::level::level_enum Native(LogLevel level) {
  constexpr std::array kLevels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                               spdlog::level::err};
  return kLevels[static_cast<size_t>(level)];
}

}  // namespace

void SetLogLevel(LogLevel level) { Logger().set_level(Native(level)); }

void Log(LogLevel level, std::string_view message,
         std::initializer_list<std::pair<std::string_view, Value>> fields, const StringMap& about) {
  if (!Logger().should_log(Native(level))) return;
  Value line = Value::Object({{"msg", message}});
  for (const auto& [name, text] : about) line.Add(name, text);
  for (const auto& [name, value] : fields) line.Add(name, value);
  // The pattern has opened the object already.
  const std::string members = ToJson(line).substr(1);
  Logger().log(Native(level), spdlog::string_view_t(members));
}

}  // namespace kvsync
