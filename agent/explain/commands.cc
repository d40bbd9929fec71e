#include "explain/commands.h"

#include <re2/re2.h>

#include "api/decode.h"
#include "base/text.h"

namespace kvsync::explain {
namespace {

std::string AgentSelector(const std::string& node) {
  const std::string labels = "-l app.kubernetes.io/name=kvsync,app.kubernetes.io/component=";
  return node.empty() ? labels + "controller"
                      : labels + Shell("node --field-selector {}", "spec.nodeName=" + node);
}

}  // namespace

std::string Quoted(std::string_view word) {
  if (RE2::FullMatch(std::string(word), "[-A-Za-z0-9_./:=@,]+")) return std::string(word);
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? R"('\'')" : std::string(1, c);
  return quoted + "'";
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
