#pragma once

#include <functional>
#include <memory>
#include <string>

#include "azure/context.h"
#include "azure/token_proxy.h"
#include "cli/commands.h"
#include "config/settings.h"
#include "fetch/cache.h"
#include "identity/session.h"
#include "kube/cluster_config.h"
#include "outputs/backends.h"

namespace kvsync::cli {

// What every command that reads vaults starts from. Each member is built after those that it uses.
struct Runtime {
  // Loads the settings, and makes SIGTERM and SIGINT stop the engine.
  static Result<std::unique_ptr<Runtime>> Create(const ServerFlags& flags);

  // `ns` is the process's own namespace, unless the settings name another.
  plan::Policy PolicyIn(const std::string& ns) const;

  // Runs the engine until it is stopped, serving /metrics, /healthz and /readyz. It then runs on from the
  // call of `wind_down`, if that is set, to the call of its `done`.
  Result<> Serve(std::function<bool()> ready, const std::function<void(Task done)>& wind_down = {});

  azure::Environment environment;
  config::Settings settings;
  kube::ConfigSources cluster_sources;
  std::unique_ptr<Engine> engine;
  metrics::Metrics metrics{outputs::kBackendNames};
  std::unique_ptr<http::Transport> transport;  // to Azure
  std::unique_ptr<azure::TokenProxy> token_proxy;
};

// Signing in, reading and caching.
struct Vaults {
  // Only nodes have a `poll_budget`.
  Vaults(Runtime& runtime, azure::Context::AccountTokens account_tokens, size_t poll_budget = SIZE_MAX);

  const azure::Context context;
  identity::Sessions sessions;
  azure::VaultClient client;
  fetch::Cache cache;
};

// Logs why a server could not start.
int ExitCode(const Result<>& served);

// The fact that an error has if it lies in the settings file.
inline constexpr std::string_view kSettingsFileFact = "file";

// The defaults, then the file, then the environment, then the flags.
Result<config::Settings> LoadSettings(const ServerFlags& flags, const azure::Environment& azure);

plan::Policy PolicyOf(const config::Settings& settings, const azure::Environment& azure);

}  // namespace kvsync::cli
