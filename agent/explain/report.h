#pragma once

#include <memory>
#include <optional>
#include <string>

#include "api/revision.h"
#include "api/secret_spec.h"
#include "api/vault_spec.h"
#include "explain/cluster.h"
#include "explain/diagnosis.h"
#include "kube/kinds.h"

namespace kvsync::explain {

// What an agent said in a status or an Event, and the objects that it was speaking of.
struct Report {
  struct Vault {
    const kube::Type& type() const { return kube::TypeOf({name.ns.empty(), name.name, store}); }

    kube::Name name;                     // with no namespace for a ClusterKeyVault
    Value manifest;                      // null if the vault is missing, or the user may not read it
    std::optional<api::VaultSpec> spec;  // none if the manifest is null or invalid
    bool store = false;
  };

  static Report FromStatus(const Value& resource);
  static Report FromEvent(const Value& event);
  // Names the resource that the report is about, and finds its spec and the vault at fault. `resource` is
  // null if it is missing.
  Report About(Cluster& cluster, const kube::Type& its_type, const kube::Name& its_name,
               const Value& resource) &&;

  // Each is empty if neither the facts nor the vault tell.
  std::string Fact(std::string_view fact) const { return facts[fact].text(); }
  std::string Host() const;
  std::string ClientId() const;

  std::string reason;
  std::string message;
  std::string cause;
  Value facts;
  std::string node;  // set if the report is a node's, on a volume

  kube::Type type;
  kube::Name name;
  std::string ns;  // where the Secret or the pod is
  std::shared_ptr<const api::SecretSpec> spec;
  std::optional<Vault> vault;
  Value status;  // the resource's; null if it has none
};

// Whether the Event is an agent's word that something has failed or works. Others, such as ExpiringSoon,
// leave the last such word standing.
bool IsVerdict(const Value& event);

// Places a report on the chain: the links that it shows to hold, and the broken one with its fixes.
Diagnosis Diagnose(Cluster& cluster, const Report& report);

}  // namespace kvsync::explain
