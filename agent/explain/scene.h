#pragma once

#include <memory>
#include <optional>
#include <string>

#include "api/secret_spec.h"
#include "api/vault_spec.h"
#include "explain/cluster.h"
#include "explain/words.h"

namespace kvsync::explain {

// What an agent reported, and the objects that it was reporting on.
struct Scene {
  struct Vault {
    const kube::Type& type() const;

    kube::Name name;                     // with no namespace for a ClusterKeyVault
    std::optional<api::VaultSpec> spec;  // none if it is missing, or the user may not read it
    Value ready;                         // its Ready condition
  };

  // Finds the spec of a resource, and the vault that the message is about. `resource` is null if it is
  // missing.
  static Scene Survey(Cluster& cluster, const kube::Type& type, const kube::Name& name, const Value& resource,
                      std::string reason, std::string message);

  Match Says(std::string_view pattern) const { return {message, pattern}; }

  // Each is empty if neither the message nor a spec tells.
  std::string Host() const;
  std::string ClientId() const;

  kube::Type type;
  kube::Name name;
  std::string reason;
  std::string message;
  std::string ns;  // where the Secret or the pod is
  std::shared_ptr<const api::SecretSpec> spec;
  std::optional<Vault> vault;
  std::string node;  // set if the report is a node's, on a volume
};

// Null if there is none.
const Value& ConditionOf(const Value& object, std::string_view type);

}  // namespace kvsync::explain
