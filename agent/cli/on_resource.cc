#include "cli/on_resource.h"

#include <array>

#include "base/text.h"
#include "cli/cluster_session.h"
#include "cli/print.h"
#include "explain/explain.h"
#include "kube/kinds.h"

namespace kvsync::cli {
namespace {

constexpr std::array kExternalSecretAdvice{
    "kvsync: this command needs a KeyVaultSecret, as kvs/NAME or ckvs/NAME. For an ExternalSecret:",
    "  To undo a bad value, store the good value as a new version in the vault, or pin remoteRef.version.",
    "  To read the vault now, change the annotation force-sync (external-secrets.io/force-sync on a ces).",
    "  To see the versions, run: az keyvault secret list-versions --vault-name VAULT --name NAME",
    "  To get history, rollback and suspend, convert it to a KeyVaultSecret with the command import."};

}  // namespace

int OnResource(const ResourceFlags& flags, bool vaults_too,
               const std::function<Result<std::string>(GivenResource&)>& act) {
  const std::string typed = Join(flags.subject, "/");
  const std::vector<std::string_view> parts = Split(typed, '/');
  const kube::Type type = explain::TypeCalled(parts[0]).value_or(kube::Type());
  if (type.kind == kube::kExternalSecret.kind || type.kind == kube::kClusterExternalSecret.kind) {
    for (const char* line : kExternalSecretAdvice) Remark(line);
    return kUsage;
  }
  const bool fits = type.api_version == api::kApiVersion && (vaults_too || type.kind.ends_with("Secret"));
  if (parts.size() != 2 || parts[1].empty() || !fits) {
    Remark(fmt::format(
        "kvsync: name the resource as {}",
        vaults_too ? "kvs/NAME, ckvs/NAME, kvp/NAME, kv/NAME or ckv/NAME" : "kvs/NAME or ckvs/NAME"));
    return kUsage;
  }
  const auto run = [&]() -> Result<std::string> {
    const ClusterSession session = KVSYNC_UNWRAP(ClusterSession::Open(flags.cluster));
    explain::Cluster cluster = session.cluster();
    Value object = KVSYNC_UNWRAP(explain::FindObject(cluster, type, {session.ns, std::string(parts[1])}));
    GivenResource resource{cluster, type, std::move(object), InvocationOf(flags.cluster)};
    return act(resource);
  };
  const Result<std::string> text = run();
  if (!text) Remark("kvsync: " + text.error().message());
  return text && Print(*text) ? kSuccess : kFailure;
}

}  // namespace kvsync::cli
