#include "identity/credential.h"

#include <algorithm>

#include "api/plan.h"
#include "api/schema.h"
#include "base/causes.h"
#include "base/text.h"

namespace kvsync::identity {
namespace {

Result<SecretBytes> ReadKey(const api::Reference& ref, const Referents& referents) {
  const auto secret = referents.secrets.find({ref.ns, ref.name});
  if (secret == referents.secrets.end()) return Fail<causes::kSecretMissing>(ref.name, ref.ns, ref.key);
  const auto value = secret->second.find(ref.key);
  if (value != secret->second.end() && !Trim(value->second.Reveal()).empty()) return value->second;
  return Fail<causes::kSecretKeyMissing>(ref.name, ref.ns, ref.key);
}

Result<> ReadId(const std::optional<api::Reference>& ref, const Referents& referents, std::string& id) {
  if (!ref) return {};
  id = AsTyped(KVSYNC_UNWRAP(ReadKey(*ref, referents)));
  if (IsId(id)) return {};
  return Fail(
      Reason::kCredentialNotFound, Next::kWait,
      "the key {} of Secret {} in namespace {} does not hold an id; check clientIdRef and tenantIdRef",
      ref->key, ref->name, ref->ns);
}

// Takes the ids that the manifest leaves out from the account's annotations.
Result<> ReadAccount(const api::Reference& ref, const Value& account, const plan::Policy& policy,
                     api::Identity& identity) {
  if (account.IsNull()) return Fail<causes::kServiceAccountMissing>(ref.name, ref.ns);
  const auto complete = [&](std::string& id, std::string_view field, std::string_view annotation,
                            std::string_view fallback) -> Result<> {
    if (id.empty()) id = Trim(account["metadata"]["annotations"][annotation].text());
    if (id.empty()) id = fallback;
    if (IsId(id)) return {};
    return Fail<causes::kAnnotationMissing>(ref.name, ref.ns, annotation, identity.credential->name(), field);
  };
  identity.service_account = ref;
  KVSYNC_TRY(complete(identity.client_id, "clientId", "azure.workload.identity/client-id", ""));
  return complete(identity.tenant_id, "tenantId", "azure.workload.identity/tenant-id",
                  policy.default_tenant_id);
}

}  // namespace

Result<> Credential::Load(const api::Auth& auth, const Referents& referents, const plan::Policy& policy,
                          api::Identity& identity) const {
  identity.secret =
      KVSYNC_UNWRAP(auth.secret_ref ? ReadKey(*auth.secret_ref, referents) : referents.pod_token);
  KVSYNC_TRY(ReadId(auth.client_id_ref, referents, identity.client_id));
  KVSYNC_TRY(ReadId(auth.tenant_id_ref, referents, identity.tenant_id));
  if (auth.password_ref)
    identity.password = AsPassword(KVSYNC_UNWRAP(ReadKey(*auth.password_ref, referents)));
  if (auth.service_account)
    return ReadAccount(*auth.service_account, referents.service_account, policy, identity);
  if (!auth.secret_ref || !identity.tenant_id.empty()) return {};
  identity.tenant_id = policy.default_tenant_id;
  return identity.tenant_id.empty() ? Fail<causes::kTenantMissing>(name()) : Result<>();
}

std::optional<api::Reference> DecodeKeyRef(const api::Field& ref) {
  if (!ref) return std::nullopt;
  return api::Reference{ref["namespace"].text(), ref["name"].text(), ref["key"].text()};
}

Result<api::Auth> DecodeApplication(const api::Field& fields) {
  api::Auth auth{.tenant_id = fields["tenantId"].text(),
                 .client_id = fields["clientId"].text(),
                 .secret_ref = DecodeKeyRef(fields["secretRef"]),
                 .client_id_ref = DecodeKeyRef(fields["clientIdRef"]),
                 .tenant_id_ref = DecodeKeyRef(fields["tenantIdRef"])};
  if (auth.client_id.empty() != auth.client_id_ref.has_value())
    return fields.Invalid("set exactly one of clientId and clientIdRef");
  if (!auth.tenant_id.empty() && auth.tenant_id_ref)
    return fields.Invalid("set only one of tenantId and tenantIdRef");
  return auth;
}

std::string DescribeApplication(const api::Auth& auth) {
  // Showing the id would let clientIdRef copy any Secret into a status.
  return auth.client_id_ref ? "the client named by clientIdRef" : "client " + auth.client_id;
}

Result<> AdmitNodeIdentity(const api::Auth& auth, const std::string& ns, const plan::Policy& policy,
                           const std::string& word, const std::string& alias) {
  const std::string wanted = auth.client_id.empty() ? word : Lower(auth.client_id);
  // The words stand for kinds of identity, which a typed clientId cannot claim.
  const bool claims_word = !auth.client_id.empty() && (wanted == "agent" || wanted == "system");
  const auto names_it = [&](const std::string& id) {
    return !claims_word && (Lower(id) == Lower(wanted) || (!alias.empty() && Lower(id) == Lower(alias)));
  };
  for (const plan::Policy::NodeIdentityRule& rule : policy.node_identities) {
    const bool covers = !rule.namespaces.empty() && api::Globs{rule.namespaces}.Admits(ns);
    if (covers && (rule.client_ids.empty() || std::ranges::any_of(rule.client_ids, names_it))) return {};
  }
  return Fail<causes::kNodeIdentityNotAllowed>(auth.credential->name(), ns, ns, wanted);
}

std::string AsTyped(const SecretBytes& bytes) { return std::string(Trim(WithoutBom(bytes.Reveal()))); }

SecretBytes AsPassword(const SecretBytes& bytes) {
  const std::string_view text = WithoutBom(bytes.Reveal());
  return SecretBytes(std::string(text.substr(0, text.find_last_not_of("\r\n") + 1)));
}

bool IsId(std::string_view text) {
  return text.size() <= 253 && api::MatchesPattern(text, "^[A-Za-z0-9][-._A-Za-z0-9]*$");
}

}  // namespace kvsync::identity
