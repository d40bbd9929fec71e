#pragma once

#include <functional>

#include "cli/commands.h"
#include "explain/cluster.h"
#include "explain/commands.h"

namespace kvsync::cli {

// The resource that a command was given.
struct GivenResource {
  // Such as "KeyVaultSecret shop/env".
  std::string Title() const { return fmt::format("{} {}", type.kind, kube::Name::Of(object).ToString()); }

  explain::Cluster& cluster;
  kube::Type type;
  Value object;
  explain::Invocation invocation;
};

// Finds the KeyVaultSecret or ClusterKeyVaultSecret that the flags name, or with `vaults_too` a vault, and
// runs `act` on it. Prints the text that it gives, or its error, and returns the exit code.
int OnResource(const ResourceFlags& flags, bool vaults_too,
               const std::function<Result<std::string>(GivenResource&)>& act);

}  // namespace kvsync::cli
