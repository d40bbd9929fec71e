#include "cli/runtime.h"

#include <tuple>

#include "base/file.h"
#include "base/text.h"

namespace kvsync::cli {

Result<config::Settings> LoadSettings(const ServerFlags& flags, const azure::Environment& azure) {
  config::Settings settings;
  if (const std::string path = flags.config.empty() ? Env("KVSYNC_CONFIG") : flags.config; !path.empty()) {
    const SecretBytes text = KVSYNC_UNWRAP(ReadFile(path));
    if (const Result<> applied = config::ApplyYaml(text.Reveal(), settings); !applied)
      return Failure(applied.error().Within(path).With(kSettingsFileFact, path));
  }

  const auto variable = [](const char* key, const char* name) { return std::tuple(key, name, Env(name)); };
  for (const auto& [key, origin, text] : {variable("logLevel", "KVSYNC_LOG_LEVEL"),
                                          variable("metricsAddress", "KVSYNC_METRICS_ADDRESS"),
                                          variable("namespace", "KVSYNC_NAMESPACE"),
                                          variable("caFile", "KVSYNC_CA_FILE"),
                                          {"logLevel", "--log-level", flags.log_level},
                                          {"metricsAddress", "--metrics-address", flags.metrics_address}}) {
    if (!text.empty()) KVSYNC_TRY(Within(origin, config::ApplyOverride(key, text, settings)));
  }
  KVSYNC_TRY(config::ApplyAuthorityHost(azure.authority_host, settings));
  return settings;
}

plan::Policy PolicyOf(const config::Settings& settings, const azure::Environment& azure) {
  return {.clouds = plan::Share(settings.clouds),
          .node_identities = settings.node_identities,
          .own_namespace = settings.ns,
          .agent_client_id = azure.client_id,
          .default_tenant_id = settings.azure_tenant_id.empty() ? azure.tenant_id : settings.azure_tenant_id,
          .default_cloud = settings.azure_cloud,
          .nmi_port = static_cast<uint16_t>(settings.nmi_port)};
}

}  // namespace kvsync::cli
