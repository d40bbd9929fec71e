#include "explain/advice.h"

#include <re2/re2.h>

#include <algorithm>

#include "api/history.h"
#include "api/revision.h"
#include "base/causes.h"
#include "base/json.h"
#include "base/text.h"
#include "explain/commands.h"
#include "kube/kinds.h"

namespace kvsync::explain {
namespace {

std::string OrElse(const std::string& text, const char* fallback) { return text.empty() ? fallback : text; }

// The pattern's one group. Empty if it does not match.
std::string PartOf(const std::string& text, const char* pattern) {
  std::string part;
  RE2::PartialMatch(text, pattern, &part);
  return part;
}

std::string PatchSpec(const Report& report, std::vector<std::string_view> path, Value value) {
  if (kube::IsExternal(report.type) && path.front() != "refreshInterval") return "";
  if (report.type.kind == kube::kClusterKeyVaultSecret.kind) path.insert(path.begin(), "secret");
  path.insert(path.begin(), "spec");
  for (; !path.empty(); path.pop_back()) value = Value::Object({{path.back(), value}});
  return Kubectl("patch", report.type, report.name) + Shell(" --type merge -p {}", ToJson(value));
}

std::string AddRule(const Report::Vault& vault, const Value& rule) {
  const bool first = vault.spec && vault.spec->allow.empty();
  const Value operation = Value::Object({{"op", "add"},
                                         {"path", first ? "/spec/allow" : "/spec/allow/-"},
                                         {"value", first ? Value::Array({rule}) : rule}});
  return Kubectl("patch", vault.type(), vault.name) +
         Shell(" --type json -p {}", ToJson(Value::Array({operation})));
}

// Adds a rule that grants no more than the resource reads. Empty if it finds its objects by a pattern.
std::string Grant(const Report& report, const Report::Vault& vault) {
  if (vault.store) return "";
  Value globs = Value::Array();
  for (const api::Entry& entry : report.spec->entries) {
    if (entry.vault_ref.value_or(report.spec->vault_ref) != api::VaultRef{true, vault.name.name}) continue;
    if (entry.kind == api::Entry::Kind::kFind) return "";
    if (std::ranges::count(globs.children(), entry.object_name, &Value::text) == 0)
      globs.Push(entry.object_name);
  }
  return AddRule(vault, Value::Object({{"namespaces", Value::Array({report.ns})}, {"objectGlobs", globs}}));
}

// Looks for what a reference to a missing vault may have meant.
void AddOtherVaults(Cluster& cluster, const Report& report, const Report::Vault& missing,
                    AdviceValues& values) {
  const api::VaultRef ref{missing.name.ns.empty(), missing.name.name};
  const auto refer = [&](std::string_view field, const std::string& value) {
    return report.spec && report.spec->vault_ref == ref ? PatchSpec(report, {"vaultRef", field}, value)
                                                        : values.commands["Edit"];
  };
  if (!ref.cluster && !cluster.Get(kube::kClusterKeyVault, {.name = ref.name}).value_or(Value()).IsNull())
    values.commands["UseClusterVault"] = refer("kind", "ClusterKeyVault");
  values.words["nearest"] = cluster.NearestTo(missing.type(), missing.name);
  values.commands["UseNearest"] = refer("name", values.words["nearest"]);
}

void AddClusterValues(const Report& report, AdviceValues& values) {
  auto& [words, commands] = values;
  const std::optional<Report::Vault>& vault = report.vault;
  words["namespace"] = report.ns;
  words["targetType"] = Lower(OrElse(report.Fact("targetKind"), "Secret"));
  words["sourceType"] = Lower(report.Fact("sourceKind"));
  words["idPlaceholder"] = report.Fact("idField") == "clientId" ? "CLIENT_ID" : "TENANT_ID";
  words["logAdvice"] = ReadLog(report.node).advice;
  commands["ReadLog"] = ReadLog(report.node).command;
  commands["Upgrade"] = "helm upgrade RELEASE CHART -n KVSYNC_NAMESPACE --reuse-values";
  commands["SaveValues"] = "helm get values RELEASE -n KVSYNC_NAMESPACE -o yaml > VALUES_FILE";
  commands["EditPod"] = Shell("kubectl edit WORKLOAD -n {}", report.ns);
  // A FlexVolume's options are part of its pod.
  commands["Edit"] =
      report.type.kind == kube::kPod.kind ? commands["EditPod"] : Kubectl("edit", report.type, report.name);
  commands["EditVault"] = vault ? Kubectl("edit", vault->type(), vault->name) : commands["Edit"];
  commands["Grant"] = report.spec && vault ? Grant(report, *vault) : commands["EditVault"];
  if (vault && !vault->store && !report.Fact("object").empty()) {
    commands["GrantWrite"] =
        AddRule(*vault, Value::Object({{"namespaces", Value::Array({report.ns})},
                                       {"objectGlobs", Value::Array({report.Fact("object")})},
                                       {"write", true}}));
  }
  commands["Adopt"] = PatchSpec(report, {"target", "adopt"}, true);
  if (report.type.kind == kube::kKeyVaultPush.kind) {
    commands["Adopt"] = PatchSpec(report, {"adopt"}, true);
    commands["Resource"] = Shell("kvp/{} -n {}", report.name.name, report.name.ns);
  }
  commands["Merge"] = PatchSpec(report, {"target", "policy"}, "Merge");
  if (report.spec && report.spec->refresh_interval != Duration::zero()) {
    const auto minutes = std::chrono::ceil<std::chrono::minutes>(report.spec->refresh_interval * 5).count();
    commands["SlowDown"] = PatchSpec(report, {"refreshInterval"},
                                     fmt::format("{}m", std::min<int64_t>(minutes, int64_t{8760} * 60)));
  }

  commands["StoreKey"] =
      StoreKey({report.Fact("secretNamespace"), report.Fact("secret")}, report.Fact("key"));
  if (!vault) {
    commands["StoreVolumeSecret"] = StoreKey({report.ns, "SECRET"}, "clientsecret");
  } else if (vault->spec && vault->spec->auth.secret_ref) {
    const api::Reference& ref = *vault->spec->auth.secret_ref;
    // A volume brings its own copy of the credential.
    const std::string& home = !report.node.empty()     ? report.ns
                              : vault->name.ns.empty() ? ref.ns
                                                       : vault->name.ns;
    commands["StoreClientSecret"] = StoreKey({OrElse(home, "KVSYNC_NAMESPACE"), ref.name}, ref.key);
  }
}

void AddRotationValues(const Report& report, AdviceValues& values) {
  auto& [words, commands] = values;
  if (!report.spec || !report.type.kind.ends_with("Secret") || kube::IsExternal(report.type)) return;
  const std::string subject = report.name.ns.empty()
                                  ? Shell("ckvs/{}", report.name.name)
                                  : Shell("kvs/{} -n {}", report.name.name, report.name.ns);
  commands["Resource"] = subject;
  if (report.spec->suspend) words["suspended"] = "true";

  const std::string object = Lower(report.Fact("object"));
  const api::Versions current = api::Newest(api::VersionsFromValue(report.status["objects"]));
  const api::Undo undo =
      api::UndoLast(api::HistoryFromValue(report.status["history"]), current).value_or(api::Undo());
  for (const api::ObjectVersion& each : undo.rejected) {
    if (each.name == object && each.track != api::Track::kPrevious) words["deliveredVersion"] = each.version;
  }

  Value operations = Value::Array();
  for (const api::Entry& entry : report.spec->entries) {
    if (Lower(entry.object_name) != object || entry.kind == api::Entry::Kind::kPassword || entry.selector ||
        !entry.object_version.empty() || entry.track != api::Track::kLatest)
      continue;
    constexpr std::array kMembers{"", "/extract", "/find", "/tls", "/keystore", "/truststore"};
    const std::string path =
        fmt::format("/spec{}/{}/{}{}/objectVersion", report.name.ns.empty() ? "/secret" : "",
                    entry.kind == api::Entry::Kind::kValue ? "data" : "dataFrom", entry.index,
                    kMembers[static_cast<size_t>(entry.kind)]);
    operations.Push(Value::Object({{"op", "add"}, {"path", path}, {"value", "active"}}));
  }
  if (!operations.children().empty())
    commands["UseActive"] =
        Kubectl("patch", report.type, report.name) + Shell(" --type json -p {}", ToJson(operations));
}

void AddAzureValues(const Report& report, AdviceValues& values) {
  auto& [words, commands] = values;
  const std::string host = report.Host();
  words["azureName"] = OrElse(host.substr(0, host.find('.')), "VAULT");
  words["privateZone"] = "privatelink.vaultcore." + OrElse(PartOf(host, R"(\.vault\.(.+))"), "azure.net");
  // A sign-in that has had no answer may be waiting for the metadata service, and not for the authority.
  const std::string authority = report.Fact("authority");
  const std::string login = report.cause == causes::kSignInSilent.id ? "" : PartOf(authority, "//([^:/]+)");
  words["server"] = OrElse(authority.empty() ? host : login, "HOST");
  words["client"] = OrElse(report.ClientId(), "CLIENT_ID");

  const std::string& role = words["role"] =
      OrElse(report.Fact("writerRole"), OrElse(report.Fact("role"), "Key Vault Secrets User").c_str());
  const bool of_keys = role.ends_with("Reader") || role.ends_with("Crypto Officer");
  const bool of_certificates = role.starts_with("Key Vault Certificate");
  const std::string kind = of_keys ? "key" : of_certificates ? "certificate" : "secret";
  words["permissionsFlag"] = fmt::format("--{}-permissions", kind);
  // The command replaces the list, so it is given what is there too.
  commands["PresentPermissions"] = Shell(
      R"sh($(az keyvault show --name {} -o tsv --query "properties.accessPolicies[?objectId=='$(az ad sp show --id {})sh"
      R"sh( --query id -o tsv)'].permissions.{}s[]"))sh",
      words["azureName"], words["client"], kind);
  commands["Permissions"] = !role.ends_with("Officer")   ? "get list"
                            : of_keys || of_certificates ? "get list import update"
                                                         : "get list set";
  if (role.ends_with("Officer") && report.type.kind == kube::kPushSecret.kind)
    commands["Permissions"] += " delete";

  if (const std::string type = report.Fact("objectType"); !type.empty()) {
    const std::string& flags = commands["ObjectFlags"] =
        Shell("--vault-name {} --name {}", words["azureName"], report.Fact("object"));
    const char* verb = type == "key" ? "create" : type == "secret" ? "set" : "import";
    commands["StoreObject"] =
        Shell("az keyvault {} {} ", type, verb) + flags + (type == "key" ? "" : " --file FILE");
  }
}

}  // namespace

AdviceValues ValuesFor(Cluster& cluster, const Report& report) {
  AdviceValues values{report.facts.AsMap()};
  AddClusterValues(report, values);
  AddAzureValues(report, values);
  AddIdentityValues(report, values);
  AddRotationValues(report, values);
  if (report.cause == causes::kResourceMissing.id) {
    values.words["nearest"] = cluster.NearestTo(report.type, report.name);
  } else if (report.reason == ReasonName(Reason::kVaultRefNotFound) && report.vault) {
    AddOtherVaults(cluster, report, *report.vault, values);
  }
  return values;
}

}  // namespace kvsync::explain
