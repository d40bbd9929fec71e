#include "identity/resolve.h"

#include "base/digest.h"
#include "base/text.h"

namespace kvsync::identity {

api::VaultSpec ForNamespace(api::VaultSpec spec, const std::string& ns) {
  for (auto* ref : api::Auth::ReferencesOf(spec.auth)) {
    if (*ref && (*ref)->ns == "*") (*ref)->ns = ns;
  }
  return spec;
}

Result<api::VaultSpec> Admit(api::VaultSpec spec, const std::string& ns, const plan::Policy& policy) {
  KVSYNC_TRY(plan::CloudOf(spec.host, policy));
  api::Auth& auth = spec.auth;
  if (!ns.empty()) KVSYNC_TRY(auth.credential->Admit(auth, ns, policy));
  if (spec.queue && auth.IsPerNamespace())
    return InvalidSpec(R"(an event queue is read as one identity, so it cannot go with namespace: "*")");
  for (auto* ref : api::Auth::ReferencesOf(auth)) {
    if (!*ref) continue;
    std::string& home = (*ref)->ns;
    home = !ns.empty() ? ns : !home.empty() ? home : policy.own_namespace;
    if (home.empty()) {
      return InvalidSpec("the reference to {} needs a namespace, since the controller has none of its own",
                         (*ref)->name);
    }
  }
  return spec;
}

bool AdmitsWrites(const api::VaultSpec& spec, const std::string& ns, plan::Policy policy) {
  std::erase_if(policy.node_identities,
                [](const plan::Policy::NodeIdentityRule& rule) { return !rule.write; });
  return Admit(spec, ns, policy).has_value();
}

Result<api::SourcePtr> ResolveSource(const api::VaultSpec& spec, const Referents& referents,
                                     const plan::Policy& policy) {
  const auto cloud = KVSYNC_UNWRAP(plan::CloudOf(spec.host, policy));
  const api::Auth& auth = spec.auth;
  api::Identity identity{auth.credential, cloud, auth.tenant_id, auth.client_id};
  identity.options = auth.options;
  KVSYNC_TRY(auth.credential->Load(auth, referents, policy, identity));
  identity.description = auth.credential->Describe(auth, identity);
  identity.public_client_id = auth.secret_keys().empty() ? identity.client_id : auth.client_id;
  const std::string origin =
      fmt::format("https://{}{}{}", spec.host, spec.port.empty() ? "" : ":", spec.port);
  return std::make_shared<const api::Source>(api::Source{spec.host, origin, identity, ProofOf(identity)});
}

std::string ProofOf(const api::Identity& identity) {
  Digest digest;
  digest.Add(identity.credential->name())
      .Add(identity.cloud->name)
      .Add(Lower(identity.tenant_id))
      .Add(Lower(identity.client_id));
  // Errors are shared with the tokens, and must not show one holder an id that another keeps in a Secret.
  digest.Add(Lower(identity.description)).Add(Lower(identity.public_client_id));
  for (const auto& [name, value] : identity.options) digest.Add(name).Add(value);
  return digest.Add(identity.credential->Proof(identity).Reveal()).Add(identity.password.Reveal()).Sha256();
}

}  // namespace kvsync::identity
