#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "explain/diagnosis.h"
#include "kube/client.h"
#include "kube/cluster_config.h"

// Command lines for a POSIX shell. What they are made of comes from the cluster, and is not trusted.
namespace kvsync::explain {

// Makes any text one word.
std::string Quoted(std::string_view word);

// Formats a command line, in which each argument is one word whatever it holds.
template <typename... Words>
std::string Shell(std::string_view pattern, const Words&... words) {
  return fmt::format(fmt::runtime(pattern), Quoted(words)...);
}

// Such as "kubectl edit keyvault.kvsync.io shop -n shop".
std::string Kubectl(std::string_view verb, const kube::Type& type, const kube::Name& name);
// Sets one key of a Secret from FILE, and leaves the others.
std::string StoreKey(const kube::Name& secret, const std::string& key);

// How the user has called this program.
struct Invocation {
  std::string program = "kvsync";  // or "kubectl kvsync"
  kube::ClusterChoice cluster;
};

// Makes each kubectl, helm and kvsync in a command line reach the cluster that the user has chosen.
std::string AsInvoked(std::string_view command, const Invocation& invocation);

// Does the same for the commands that an agent's message offers, since a user may paste those too.
std::string MessageAsInvoked(std::string_view message, const Invocation& invocation);

// Both are about the agent on that node or, with no node, about the controller.
Fix FindAgent(const std::string& node);
Fix ReadLog(const std::string& node);

}  // namespace kvsync::explain
