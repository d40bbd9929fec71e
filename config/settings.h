#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "api/label_selector.h"
#include "api/source.h"
#include "base/log.h"
#include "base/result.h"
#include "plan/policy.h"

namespace kvsync::config {

// kvsync.yaml explains each.
struct Settings {
  LogLevel log_level = LogLevel::kInfo;
  std::string metrics_address = ":8080";
  std::string ns;
  std::string ca_file;
  Duration max_stale = std::chrono::hours(1);
  std::vector<api::Cloud> clouds = plan::BuiltInClouds();
  std::vector<plan::Policy::NodeIdentityRule> node_identities;
  Duration request_timeout = std::chrono::seconds(10);
  size_t vault_max_in_flight = 20;
  size_t vault_budget = 3000;
  size_t kubernetes_max_in_flight = 16;
  bool restart_enabled = true;
  size_t restart_max_concurrent = 5;
  bool reloader_annotations = false;
  bool sync_provider_classes = true;
  bool external_secrets = false;
  std::string external_controller_class = "default";
  bool secrets_store_driver = false;
  std::string flex_plugin_dir;
  bool pod_identity = false;
  size_t nmi_port = 2579;
  size_t node_poll_budget = 20;
  Duration relist_interval = std::chrono::minutes(30);
  std::string lease_name;
  Duration lease_duration = std::chrono::seconds(15);
  std::vector<std::string> namespaces;  // sorted and distinct
  api::LabelSelector shard;
  size_t vault_max_connections = 128;
  size_t vault_write_budget = 120;
  std::string azure_cloud = plan::Policy().default_cloud;
  std::string azure_tenant_id;
};

// Lays a YAML document over the settings. Errors give the line and the key.
Result<> ApplyYaml(std::string_view text, Settings& settings);

// Lays one top-level setting over them, as a flag or a variable gives it.
Result<> ApplyOverride(std::string_view key, const std::string& text, Settings& settings);

// Honours AZURE_AUTHORITY_HOST: either of China's hosts becomes that cloud's authority, and one that no cloud
// has becomes the public cloud's.
Result<> ApplyAuthorityHost(const std::string& authority, Settings& settings);

// Reads a label selector as kubectl takes it: "a=b,c!=d,e,!f,g in (h,i),j notin (k)". Requirements and their
// values come out sorted, so that spellings of one selector are equal.
Result<api::LabelSelector> ParseSelector(std::string_view text);

}  // namespace kvsync::config
