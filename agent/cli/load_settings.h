#pragma once

#include "azure/context.h"
#include "cli/commands.h"
#include "config/settings.h"

namespace kvsync::cli {

// The fact that an error has if it lies in the settings file.
inline constexpr std::string_view kSettingsFileFact = "file";

// The defaults, then the file, then the environment, then the flags.
Result<config::Settings> LoadSettings(const ServerFlags& flags, const azure::Environment& azure);

}  // namespace kvsync::cli
