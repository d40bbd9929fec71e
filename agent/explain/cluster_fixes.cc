#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "explain/fixes.h"
#include "kube/kinds.h"

namespace kvsync::explain {
namespace {

using Fixes = std::vector<Fix>;

constexpr std::string_view kHelm = "helm upgrade RELEASE CHART -n KVSYNC_NAMESPACE --reuse-values";

std::string MergePatch(const kube::Type& type, const kube::Name& name, std::vector<std::string_view> path,
                       Value value) {
  if (type.kind == kube::kClusterKeyVaultSecret.kind) path.insert(path.begin(), "secret");
  path.insert(path.begin(), "spec");
  for (; !path.empty(); path.pop_back()) value = Value::Object({{path.back(), value}});
  return Kubectl("patch", type, name) + Shell(" --type merge -p {}", ToJson(value));
}

Fix EditPod(const Scene& scene, const std::string& advice) {
  return {advice + ", in the pod's template", Shell("kubectl edit WORKLOAD -n {}", scene.ns)};
}

Fix Edit(const Scene& scene, std::string advice) {
  // A FlexVolume's options are part of its pod, which cannot be edited.
  if (scene.type.kind == kube::kPod.kind || scene.Says("^volumeAttributes")) return EditPod(scene, advice);
  return {std::move(advice), Kubectl("edit", scene.type, scene.name)};
}

Fix EditVault(const Scene& scene, std::string advice) {
  if (!scene.vault) return Edit(scene, std::move(advice));
  return {std::move(advice), Kubectl("edit", scene.vault->type(), scene.vault->name)};
}

Fixes ForMissingReference(Cluster& cluster, const Scene& scene, Link broken) {
  if (broken == Link::kResource) {
    const std::string nearest = cluster.NearestTo(scene.type, scene.name);
    return {{"Create it", Shell("kubectl apply -n {} -f FILE", scene.ns)},
            EditPod(scene, nearest.empty() ? "Or correct volumeAttributes" : "Or mount " + nearest)};
  }
  if (!scene.vault || !scene.Says("does not exist")) return {ReadLog(scene.node)};

  const Scene::Vault& vault = *scene.vault;
  const api::VaultRef missing{vault.name.ns.empty(), vault.name.name};
  Fixes fixes;
  const auto refer = [&](const std::string& advice, std::string_view field, const std::string& value) {
    fixes.push_back(scene.spec && scene.spec->vault_ref == missing
                        ? Fix{advice, MergePatch(scene.type, scene.name, {"vaultRef", field}, value)}
                        : Edit(scene, advice));
  };
  if (!missing.cluster &&
      !cluster.Get(kube::kClusterKeyVault, {.name = missing.name}).value_or(Value()).IsNull())
    refer("Use the ClusterKeyVault of that name", "kind", "ClusterKeyVault");
  if (const std::string nearest = cluster.NearestTo(vault.type(), vault.name); !nearest.empty())
    refer(fmt::format("Use the {} {}", vault.type().kind, nearest), "name", nearest);
  fixes.push_back(
      {fmt::format("{} the {} {}", fixes.empty() ? "Create" : "Or create", vault.type().kind, missing.name),
       missing.cluster ? "kubectl apply -f FILE" : Shell("kubectl apply -n {} -f FILE", scene.ns)});
  return fixes;
}

// Grants no more than the resource reads.
Fix Admit(const Scene& scene) {
  const std::string advice =
      fmt::format("As an administrator, let namespace {} read what it asks for", scene.ns);
  if (!scene.spec || !scene.vault) return EditVault(scene, advice);
  const api::VaultRef ref{true, scene.vault->name.name};
  Value globs = Value::Array();
  for (const api::Entry& entry : scene.spec->entries) {
    if (entry.vault_ref.value_or(scene.spec->vault_ref) != ref) continue;
    if (entry.kind == api::Entry::Kind::kFind) return EditVault(scene, advice + ", under spec.allow");
    if (std::ranges::count(globs.children(), entry.object_name, &Value::text) == 0)
      globs.Push(entry.object_name);
  }
  const Value rule = Value::Object({{"namespaces", Value::Array({scene.ns})}, {"objectGlobs", globs}});
  const bool first = scene.vault->spec && scene.vault->spec->allow.empty();
  const Value operation = Value::Object({{"op", "add"},
                                         {"path", first ? "/spec/allow" : "/spec/allow/-"},
                                         {"value", first ? Value::Array({rule}) : rule}});
  return {advice, Kubectl("patch", scene.vault->type(), scene.vault->name) +
                      Shell(" --type json -p {}", ToJson(Value::Array({operation})))};
}

Fixes ForNotAllowed(const Scene& scene) {
  if (scene.Says(R"(spec\.allow|objectGlobs)")) return {Admit(scene)};
  if (scene.Says("grants access to the cluster")) return {Edit(scene, "Choose another name for the Secret")};
  if (const Match secret = scene.Says(R"(nodePublishSecretRef: \{[^}]*\})"))
    return {EditPod(scene, "Give the volume " + secret[0])};
  if (const Match account = scene.Says(R"(signs in as service account [^/]+/([-.a-z0-9]+),)")) {
    return {{"Run the pod as that account",
             Shell("kubectl set serviceaccount WORKLOAD {} -n {}", account[1], scene.ns)}};
  }
  Fixes fixes{EditVault(
      scene, scene.Says("configured cloud") ? "Use the vault's own URL" : "Choose another identity")};
  if (scene.Says(R"(node\.podIdentity)"))
    fixes.push_back({"Or, as an administrator, turn pod identity on",
                     fmt::format("{} --set node.podIdentity=true", kHelm)});
  if (const Match setting = scene.Says(R"(to the setting ([.A-Za-z]+))")) {
    fixes.push_back(
        {fmt::format("Or, as an administrator, add to config.{} in the chart's values", setting[1]),
         fmt::format("{} -f VALUES_FILE", kHelm)});
  }
  return fixes;
}

Fixes ForMissingCredential(const Scene& scene) {
  if (const Match m = scene.Says(R"(Secret (\S+) does not exist in namespace (\S+); .* the key ([-.\w]+))")) {
    return {{"Create the Secret, from a file that holds the credential",
             Shell("kubectl create secret generic {} -n {} --from-file={}", m[1], m[2], m[3] + "=FILE")}};
  }
  if (const Match m = scene.Says(R"(Secret (\S+) in namespace (\S+) has nothing under the key ([-.\w]+))"))
    return {{"Add the key, from a file that holds the credential", StoreKey({m[2], m[1]}, m[3])}};
  if (const Match m = scene.Says(R"(service account (\S+) does not exist in namespace ([-a-z0-9]+))"))
    return {{"Create the service account", Shell("kubectl create serviceaccount {} -n {}", m[1], m[2])}};
  if (const Match m =
          scene.Says(R"(service account (\S+) in namespace (\S+) has no valid annotation (\S+);)")) {
    return {{"Say which identity the account stands for",
             Shell("kubectl annotate serviceaccount {} -n {} --overwrite {}", m[1], m[2],
                   m[3] + (m[3].ends_with("client-id") ? "=CLIENT_ID" : "=TENANT_ID"))}};
  }
  if (scene.Says("the volume")) return {EditPod(scene, "Give the volume its credential")};
  return {EditVault(scene, "Point spec.auth at a usable credential")};
}

Fixes ForConflict(const Scene& scene) {
  const kube::Name secret{scene.ns, scene.Says(R"(Secret ([-.a-z0-9]+) )")[1]};
  if (scene.Says("run: kubectl delete secret"))
    return {{"Have the Secret made again; pods cannot start for the moment that it is gone",
             Kubectl("delete", kube::kSecret, secret)}};
  Fixes fixes{{"See who writes the Secret", Kubectl("get", kube::kSecret, secret) +
                                                " -o 'jsonpath={.metadata.managedFields[*].manager}'"}};
  if (scene.Says(R"(Set target\.adopt)")) {
    fixes.push_back({"Take it over, which replaces its content",
                     MergePatch(scene.type, scene.name, {"target", "adopt"}, true)});
    fixes.push_back({"Or add to it, and leave its other keys",
                     MergePatch(scene.type, scene.name, {"target", "policy"}, "Merge")});
  } else {
    fixes.push_back(Edit(scene, "Stop that writer, or choose another name for the Secret"));
  }
  return fixes;
}

Fixes ForRejectedWrite(const Scene& scene) {
  if (const Match quota = scene.Says("exceeded quota: ([-.a-z0-9]+)"))
    return {{"Raise the quota", Shell("kubectl edit resourcequota {} -n {}", quota[1], scene.ns)}};
  if (const Match policy = scene.Says("ValidatingAdmissionPolicy '([-.a-z0-9]+)'"))
    return {{"Meet the policy, or have it changed",
             Shell("kubectl get validatingadmissionpolicy {} -o yaml", policy[1])}};
  if (scene.Says("webhook")) {
    return {{"Find the webhook, and meet its rules or have them changed",
             "kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations"}};
  }
  return {ReadLog(scene.node)};
}

Fixes ForUnreachable(const Scene& scene, Link broken) {
  if (scene.Says("unknown authority"))
    return {{"Trust the CA of the proxy on the way", fmt::format("{} --set-file caBundle=PEM_FILE", kHelm)}};
  std::string host = broken == Link::kToken ? scene.Says(R"((login\.[-.a-z0-9]*[a-z0-9]))")[1] : scene.Host();
  if (host.empty()) host = "HOST";
  return {{"See what the name resolves to in the cluster",
           Shell("kubectl run kvsync-dns --rm -i --restart=Never --image=busybox -- nslookup {}", host)},
          {"Look for a policy that stops kvsync's pods from reaching it", "kubectl get networkpolicies -A"}};
}

Fixes ForThrottling(const Scene& scene) {
  if (!scene.spec || scene.spec->refresh_interval == Duration::zero()) return {ReadLog(scene.node)};
  const auto minutes = std::chrono::ceil<std::chrono::minutes>(scene.spec->refresh_interval * 5).count();
  return {
      {"Read less often", MergePatch(scene.type, scene.name, {"refreshInterval"},
                                     fmt::format("{}m", std::min<int64_t>(minutes, int64_t{8760} * 60)))}};
}

std::string AgentSelector(const std::string& node) {
  const std::string labels = "-l app.kubernetes.io/name=kvsync,app.kubernetes.io/component=";
  return node.empty() ? labels + "controller"
                      : labels + Shell("node --field-selector {}", "spec.nodeName=" + node);
}

}  // namespace

std::vector<Fix> ClusterFixes(Cluster& cluster, const Scene& scene, Reason reason, Link broken) {
  switch (reason) {
    case Reason::kInvalidSpec:
      return {(broken == Link::kVaultRef ? EditVault : Edit)(scene, "Correct the field named")};
    case Reason::kVaultRefNotFound:
      return ForMissingReference(cluster, scene, broken);
    case Reason::kNotAllowed:
      return ForNotAllowed(scene);
    case Reason::kCredentialNotFound:
      return ForMissingCredential(scene);
    case Reason::kCredentialRejected: {
      const Match tenant = scene.Says("The vault is in tenant ([-0-9a-f]{36})");
      return tenant ? Fixes{EditVault(scene, "Set tenantId to " + tenant[1])} : Fixes();
    }
    case Reason::kThrottled:
      return ForThrottling(scene);
    case Reason::kVaultUnreachable:
      return ForUnreachable(scene, broken);
    case Reason::kObjectNotFound:
      return {Edit(scene, "If the name or the version is wrong, correct it")};
    case Reason::kInvalidValue:
      return {Edit(scene, "If the value is right, make the entry fit it")};
    case Reason::kTargetConflict:
      return ForConflict(scene);
    case Reason::kTargetRejected:
      return ForRejectedWrite(scene);
    case Reason::kIdentityNotReady:
    case Reason::kAccessDenied:
    case Reason::kFirewallBlocked:
    case Reason::kObjectDisabled:
      break;
  }
  return {};
}

std::string Kubectl(std::string_view verb, const kube::Type& type, const kube::Name& name) {
  // Other projects have kinds of the same names.
  const std::string kind = Lower(type.kind) + (type.api_version == api::kApiVersion ? ".kvsync.io" : "");
  return Shell("kubectl {} {} {}", verb, kind, name.name) + (name.ns.empty() ? "" : Shell(" -n {}", name.ns));
}

std::string StoreKey(const kube::Name& secret, const std::string& key) {
  return Shell("kubectl create secret generic {} -n {} --from-file={} --dry-run=client -o json | ",
               secret.name, secret.ns, key + "=FILE") +
         Kubectl("patch", kube::kSecret, secret) + " --type merge --patch-file /dev/stdin";
}

Fix FindAgent(const std::string& node) {
  return {node.empty() ? "Check that the controller is running" : "Check that the node's agent is running",
          "kubectl get pods -A " + AgentSelector(node)};
}

Fix ReadLog(const std::string& node) {
  if (node.empty())
    return {"Read the controller's log",
            "kubectl logs -n KVSYNC_NAMESPACE --tail 100 " + AgentSelector(node)};
  return {
      "Read the log of the node's agent",
      fmt::format(R"sh(kubectl logs -n KVSYNC_NAMESPACE --tail 100 "$(kubectl get pods -A {} -o name)")sh",
                  AgentSelector(node))};
}

}  // namespace kvsync::explain
