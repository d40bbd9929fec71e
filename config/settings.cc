#include "config/settings.h"

#include <algorithm>
#include <set>

#include "api/schema.h"
#include "base/text.h"
#include "base/yaml.h"

namespace kvsync {

// settings.schema.yaml, embedded by the build.
extern const std::string_view kSettingsSchema;

namespace config {
namespace {

using api::Field;
using namespace std::chrono_literals;

void Read(const Field& field, std::string& setting) {
  if (field) setting = field.text();
}

void Read(const Field& field, size_t& setting) {
  if (field) setting = field.value().AsInt().value_or(0);
}

void Read(const Field& field, bool& setting) {
  if (field) setting = field.value().IsTrue();
}

void Read(const Field& field, LogLevel& setting) {
  if (!field) return;
  const std::string& name = field.text();
  setting = name == "debug"   ? LogLevel::kDebug
            : name == "info"  ? LogLevel::kInfo
            : name == "error" ? LogLevel::kError
                              : LogLevel::kWarning;
}

Result<> Read(const Field& field, Duration least, Duration& setting) {
  if (!field) return {};
  const std::optional<Duration> duration = ParseDuration(field.text());
  if (!duration) return field.Invalid("must be a duration in whole units, such as 500ms, 30s or 1h30m");
  if (*duration < least) return field.Invalid(fmt::format("must be at least {}s", Seconds(least)));
  setting = *duration;
  return {};
}

std::string WithoutFinalSlash(const std::string& url) { return url.substr(0, url.find_last_not_of('/') + 1); }

void AddCloud(const Field& field, std::vector<api::Cloud>& clouds) {
  const std::string& typed = field["vaultSuffix"].text();
  const std::string suffix = Lower(typed.substr(typed.find_first_not_of('.')));
  api::Cloud cloud{field["name"].text(), suffix, WithoutFinalSlash(field["authority"].text()),
                   "https://" + suffix, plan::BuiltInClouds().front().token_audiences};
  if (field["vaultResource"]) cloud.vault_resource = WithoutFinalSlash(field["vaultResource"].text());
  Read(field["tokenAudience"], cloud.token_audiences.front());
  if (const std::string& queues = field["queueSuffix"].text(); !queues.empty())
    cloud.queue_suffix = Lower(queues.substr(queues.find_first_not_of('.')));
  std::erase_if(clouds, [&](const api::Cloud& other) {
    return other.name == cloud.name || other.vault_suffix == suffix;
  });
  clouds.push_back(std::move(cloud));
}

Result<> ApplyScope(const Field& scope, Settings& settings) {
  if (const Field namespaces = scope["namespaces"]) {
    const std::vector<std::string> given = namespaces.value().AsList();
    const std::set<std::string> distinct(given.begin(), given.end());
    settings.namespaces.assign(distinct.begin(), distinct.end());
  }
  if (const Field selector = scope["selector"]) {
    settings.shard = KVSYNC_UNWRAP(selector.Blame(ParseSelector(selector.text())));
  }
  return {};
}

Result<> Apply(const Field& root, Settings& settings) {
  api::Review review = api::ReviewSchema(ParseYamlDocument(kSettingsSchema).value(), root);
  Read(root["logLevel"], settings.log_level);
  Read(root["metricsAddress"], settings.metrics_address);
  Read(root["namespace"], settings.ns);
  Read(root["caFile"], settings.ca_file);
  review.Check(Read(root["maxStale"], 0s, settings.max_stale));
  for (const Field& cloud : root["clouds"].Children()) {
    if (review.IsSound(cloud)) AddCloud(cloud, settings.clouds);
  }
  if (const Field cloud = root["azure"]["cloud"]) {
    // The name may be that of a cloud which could not be read.
    if (review.IsSound(root["clouds"]) && (root["clouds"] || review.HasSoundMembers(root)))
      review.Check(cloud.Blame(plan::CloudNamed(cloud.text(), {.clouds = plan::Share(settings.clouds)})));
    settings.azure_cloud = cloud.text();
  }
  Read(root["azure"]["tenantId"], settings.azure_tenant_id);
  for (const Field& rule : root["nodeIdentity"]["allow"].Children()) {
    settings.node_identities.push_back({rule["namespaces"].value().AsList(),
                                        rule["clientIds"].value().AsList(), rule["write"].value().IsTrue()});
  }
  review.Check(Read(root["vault"]["requestTimeout"], 100ms, settings.request_timeout));
  Read(root["vault"]["maxInFlight"], settings.vault_max_in_flight);
  Read(root["vault"]["maxConnections"], settings.vault_max_connections);
  Read(root["vault"]["budget"], settings.vault_budget);
  Read(root["vault"]["writeBudget"], settings.vault_write_budget);
  Read(root["kubernetes"]["maxInFlight"], settings.kubernetes_max_in_flight);
  review.Check(Read(root["kubernetes"]["relistInterval"], 1s, settings.relist_interval));
  Read(root["lease"]["name"], settings.lease_name);
  const Field lease_duration = root["lease"]["duration"];
  review.Check(Read(lease_duration, 3s, settings.lease_duration));
  if (lease_duration && settings.lease_duration > 10min)
    review.Add(lease_duration.Invalid("must be at most 10m"));
  review.Check(ApplyScope(root["scope"], settings));
  Read(root["restart"]["enabled"], settings.restart_enabled);
  Read(root["restart"]["maxConcurrent"], settings.restart_max_concurrent);
  Read(root["restart"]["reloaderAnnotations"], settings.reloader_annotations);
  Read(root["providerClasses"]["syncSecrets"], settings.sync_provider_classes);
  Read(root["externalSecrets"]["enabled"], settings.external_secrets);
  Read(root["externalSecrets"]["controllerClass"], settings.external_controller_class);
  Read(root["node"]["secretsStoreDriver"], settings.secrets_store_driver);
  Read(root["node"]["flexPluginDir"], settings.flex_plugin_dir);
  Read(root["node"]["podIdentity"], settings.pod_identity);
  Read(root["node"]["nmiPort"], settings.nmi_port);
  Read(root["node"]["pollBudget"], settings.node_poll_budget);
  return review.faults.result();
}

}  // namespace

Result<> ApplyYaml(std::string_view text, Settings& settings) {
  const Value document = KVSYNC_UNWRAP(ParseYamlDocument(text));
  if (document.IsNull()) return {};
  return Apply(Field(document, Field::Lines::kShown), settings);
}

Result<> ApplyOverride(std::string_view key, const std::string& text, Settings& settings) {
  const Value document = Value::Object({{key, text}});
  return Apply(Field(document), settings);
}

Result<> ApplyAuthorityHost(const std::string& authority, Settings& settings) {
  const auto is_in_china = [](const std::string& url) {
    return Lower(url) == "https://login.chinacloudapi.cn" ||
           Lower(url) == "https://login.partner.microsoftonline.cn";
  };
  const auto has_it = [&](const api::Cloud& cloud) { return Lower(cloud.authority) == Lower(authority); };
  if (authority.empty() || std::ranges::any_of(settings.clouds, has_it)) return {};
  if (!authority.starts_with("https://")) return InvalidSpec("AZURE_AUTHORITY_HOST must be an https URL");
  for (api::Cloud& cloud : settings.clouds) {
    const bool replaced = is_in_china(authority)
                              ? is_in_china(cloud.authority)
                              : cloud.vault_suffix == plan::BuiltInClouds().front().vault_suffix;
    if (replaced) cloud.authority = authority;
  }
  return {};
}

}  // namespace config
}  // namespace kvsync
