#include "plan/resolve_source.h"

#include <algorithm>

#include "api/plan.h"
#include "api/schema.h"
#include "base/encoding.h"
#include "base/text.h"

namespace kvsync::plan {
namespace {

using api::AuthKind;

template <typename... Args>
Failure NotFound(fmt::format_string<Args...> format, Args&&... args) {
  return Fail(Reason::kCredentialNotFound, Next::kWait, format, std::forward<Args>(args)...);
}

Result<> AdmitNodeIdentity(const api::Auth& auth, const std::string& ns, const Policy& policy) {
  const bool agent = auth.kind == AuthKind::kAgent;
  const std::string wanted = agent ? "agent" : auth.client_id.empty() ? "system" : Lower(auth.client_id);
  const auto grants = [&](const std::string& client_id) {
    // The words stand for kinds of identity, which a typed clientId cannot claim.
    if (!agent && !auth.client_id.empty() && (wanted == "agent" || wanted == "system")) return false;
    return Lower(client_id) == wanted || (agent && Lower(client_id) == Lower(policy.agent_client_id));
  };
  for (const Policy::NodeIdentityRule& rule : policy.node_identities) {
    if (!rule.namespaces.empty() && api::Globs{rule.namespaces}.Admits(ns) &&
        (rule.client_ids.empty() || std::any_of(rule.client_ids.begin(), rule.client_ids.end(), grants))) {
      return {};
    }
  }
  return Fail(Reason::kNotAllowed, Next::kWait,
              "auth.{} uses an identity that does not belong to namespace {}. Use workloadIdentity or a "
              "ClusterKeyVault, or have an administrator add {{namespaces: [{}], clientIds: [{}]}} to the "
              "setting nodeIdentity.allow",
              api::AuthName(auth.kind), ns, ns, wanted);
}

Result<SecretBytes> ReadKey(const api::Reference& ref, const Referents& referents) {
  const Value& secret = referents.secret(ref);
  if (secret.IsNull()) {
    return NotFound("Secret {} does not exist in namespace {}; create it there, with the key {}", ref.name,
                    ref.ns, ref.key);
  }
  SecretBytes bytes(Base64Decode(secret["data"][ref.key].text()).value_or(""));
  if (Trim(bytes.Reveal()).empty()) {
    return NotFound("Secret {} in namespace {} has nothing under the key {}; add it", ref.name, ref.ns,
                    ref.key);
  }
  return bytes;
}

// Ids and client secrets hold no white space, but the files that Secrets are made from end in some.
std::string_view AsTyped(const SecretBytes& bytes) { return Trim(WithoutBom(bytes.Reveal())); }

bool IsId(std::string_view text) {
  return text.size() <= 253 && api::MatchesPattern(text, "^[A-Za-z0-9][-._A-Za-z0-9]*$");
}

Result<> ReadId(const std::optional<api::Reference>& ref, const Referents& referents, std::string& id) {
  if (!ref) return {};
  const Result<SecretBytes> bytes = ReadKey(*ref, referents);
  KVSYNC_TRY(bytes);
  if (!IsId(AsTyped(*bytes))) {
    return NotFound(
        "the key {} of Secret {} in namespace {} does not hold an id; check clientIdRef and tenantIdRef",
        ref->key, ref->name, ref->ns);
  }
  id = AsTyped(*bytes);
  return {};
}

std::string Describe(const api::Auth& auth, const api::Identity& identity) {
  if (auth.kind == AuthKind::kAgent) return "the agent's own identity";
  if (auth.kind == AuthKind::kManagedIdentity) {
    return auth.client_id.empty() ? "the system-assigned managed identity"
                                  : "managed identity " + auth.client_id;
  }
  if (const auto& account = auth.service_account) {
    return fmt::format("client {} (service account {}/{})", identity.client_id, account->ns, account->name);
  }
  // Showing the id would let clientIdRef copy any Secret into a status.
  return auth.client_id_ref ? "the client named by clientIdRef" : "client " + auth.client_id;
}

Result<> ReadApplication(const api::Auth& auth, const Referents& referents, api::Identity& identity) {
  const Result<SecretBytes> secret = ReadKey(*auth.secret_ref, referents);
  KVSYNC_TRY(secret);
  identity.secret =
      auth.kind == AuthKind::kClientSecret ? SecretBytes(std::string(AsTyped(*secret))) : *secret;
  KVSYNC_TRY(ReadId(auth.client_id_ref, referents, identity.client_id));
  return ReadId(auth.tenant_id_ref, referents, identity.tenant_id);
}

Result<> ReadAccount(const api::Reference& ref, const Referents& referents, const Policy& policy,
                     api::Identity& identity) {
  const Value& account = referents.service_account(ref);
  if (account.IsNull()) {
    return NotFound("service account {} does not exist in namespace {}; create it there", ref.name, ref.ns);
  }
  const auto complete = [&](std::string& id, std::string_view field, std::string_view annotation,
                            std::string_view fallback) -> Result<> {
    if (id.empty()) id = Trim(account["metadata"]["annotations"][annotation].text());
    if (id.empty()) id = fallback;
    if (IsId(id)) return {};
    return NotFound(
        "service account {} in namespace {} has no valid annotation {}; add it, or set "
        "auth.workloadIdentity.{}",
        ref.name, ref.ns, annotation, field);
  };
  identity.service_account = ref;
  KVSYNC_TRY(complete(identity.client_id, "clientId", "azure.workload.identity/client-id", ""));
  return complete(identity.tenant_id, "tenantId", "azure.workload.identity/tenant-id",
                  policy.agent_tenant_id);
}

}  // namespace

Result<std::shared_ptr<const api::Cloud>> CloudOf(const std::string& host, const Policy& policy) {
  const size_t dot = host.find('.');
  std::vector<std::string> suffixes;
  for (const auto& cloud : policy.clouds) {
    if (dot != std::string::npos && host.substr(dot + 1) == cloud->vault_suffix) return cloud;
    suffixes.push_back(cloud->vault_suffix);
  }
  return Fail(
      Reason::kNotAllowed, Next::kWait,
      "{} is not a vault in a configured cloud ({}), so it gets no token. Use the vault's own URL, also "
      "behind a private endpoint, or have an administrator add its cloud to the setting clouds",
      host, Join(suffixes, ", "));
}

Result<api::VaultSpec> Admit(api::VaultSpec spec, const std::string& ns, const Policy& policy) {
  KVSYNC_TRY(CloudOf(spec.host, policy));
  api::Auth& auth = spec.auth;
  if (!ns.empty() && (auth.kind == AuthKind::kManagedIdentity || auth.kind == AuthKind::kAgent)) {
    KVSYNC_TRY(AdmitNodeIdentity(auth, ns, policy));
  }
  for (auto* ref : {&auth.service_account, &auth.secret_ref, &auth.client_id_ref, &auth.tenant_id_ref}) {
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

Result<std::shared_ptr<const api::Source>> ResolveSource(const api::VaultSpec& spec,
                                                         const Referents& referents, const Policy& policy) {
  const auto cloud = CloudOf(spec.host, policy);
  KVSYNC_TRY(cloud);
  const api::Auth& auth = spec.auth;
  api::Identity identity{auth.kind, *cloud, auth.tenant_id, auth.client_id};
  if (auth.secret_ref) KVSYNC_TRY(ReadApplication(auth, referents, identity));
  if (auth.service_account) KVSYNC_TRY(ReadAccount(*auth.service_account, referents, policy, identity));
  identity.description = Describe(auth, identity);

  const std::string origin =
      fmt::format("https://{}{}{}", spec.host, spec.port.empty() ? "" : ":", spec.port);
  return std::make_shared<const api::Source>(api::Source{spec.host, origin, identity, identity.Proof()});
}

}  // namespace kvsync::plan
