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

// What replaces the name of a program.
std::string Aimed(std::string_view program, const Invocation& invocation) {
  std::string text(program == "kvsync" ? invocation.program : program);
  if (program != "kvsync" && program != "kubectl" && program != "helm") return text;
  const auto& [kubeconfig, context] = invocation.cluster;
  if (!kubeconfig.empty()) text += Shell(" --kubeconfig {}", kubeconfig);
  if (!context.empty()) text += Shell(program == "helm" ? " --kube-context {}" : " --context {}", context);
  return text;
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

// A program's name stands at the start, after "| " and after "$(". Quoted words are passed over.
std::string AsInvoked(std::string_view command, const Invocation& invocation) {
  std::string result;
  std::string closers = " ";  // of the quotes and substitutions that are open, innermost last
  for (bool at_program = true; !command.empty();) {
    size_t length = 1;
    if (std::exchange(at_program, false)) {
      const std::string_view program = command.substr(0, command.find(' '));
      result += Aimed(program, invocation);
      command.remove_prefix(program.size());
      continue;
    }
    const char next = command.front();
    if (next == closers.back() && closers.size() > 1) {
      closers.pop_back();
    } else if (closers.back() != '\'') {
      const bool unquoted = closers.back() != '"';
      const bool substitution = command.starts_with("$(");
      at_program = substitution || (unquoted && command.starts_with("| "));
      if (substitution) closers += ')';
      if (unquoted && (next == '"' || next == '\'')) closers += next;
      if (at_program || next == '\\') length = std::min<size_t>(2, command.size());
    }
    result += command.substr(0, length);
    command.remove_prefix(length);
  }
  return result;
}

std::string MessageAsInvoked(std::string_view message, const Invocation& invocation) {
  std::string result;
  re2::StringPiece rest(message.data(), message.size());
  for (std::string before, program;
       RE2::Consume(&rest, "(?s)(.*?(?:`|run: ))(kubectl|kvsync) ", &before, &program);)
    result.append(before).append(Aimed(program, invocation)).append(" ");
  return result.append(rest.begin(), rest.end());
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
